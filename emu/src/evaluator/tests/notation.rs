//! Writes AMD's semantics XML from a short notation.
//!
//! `(+ a 1)` is an op with an id and a literal, and `S0` or `D0` an operand. After a head or an atom,
//! `@U32` gives its `<ty>` and `#U32` its `<type>`. `U8*4` is an array, `>U32` a function and `rec` a record.

/// A file that gives each of these instructions its body.
pub fn file(instructions: &[(&str, &str)]) -> String {
    let instruction = |(name, body): &(&str, &str)| {
        let body = elements(body);
        format!(
            "<Instruction><InstructionName>{name}</InstructionName>\n\
             <InstructionSemantics>{body}</InstructionSemantics></Instruction>\n"
        )
    };
    format!(
        "<Spec><Document><SchemaVersion>1.0.0</SchemaVersion></Document>\n\
         <ISASemanticsExtension><Instructions>\n{}</Instructions></ISASemanticsExtension></Spec>\n",
        instructions.iter().map(instruction).collect::<String>()
    )
}

/// The op types in `body`.
pub fn ops(body: &str) -> impl Iterator<Item = &str> {
    body.split('(').skip(1).filter_map(|rest| rest.split([' ', ')', '@', '#']).next())
}

fn elements(body: &str) -> String {
    let element = |token: &str| {
        let (name, annotation) = match token.find(['@', '#']).map(|at| token.split_at(at)) {
            Some((name, rest)) => {
                let holder = if rest.starts_with('@') { "ty" } else { "type" };
                (name, format!("<{holder}>{}</{holder}>", type_form(&rest[1..])))
            }
            None => (token, String::new()),
        };
        let name = name.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        match name.as_bytes() {
            b")" => "</op>".to_owned(),
            [b'(', ..] => format!(r#"<op type="{}">{annotation}"#, &name[1..]),
            [b'S' | b'D', b'0'..=b'9'] => {
                let (role, number) = name.split_at(1);
                format!(r#"<op type=".instoperand">{annotation}<id val="{role}"/><lit val="{number}"/></op>"#)
            }
            [b'0'..=b'9' | b'-', ..] | b"scalar" | b"vector" | b"branch" => {
                format!(r#"<lit val="{name}">{annotation}</lit>"#)
            }
            _ => format!(r#"<id val="{name}">{annotation}</id>"#),
        }
    };
    body.replace(')', " ) ").split_whitespace().map(element).collect()
}

fn type_form(text: &str) -> String {
    if let Some(result) = text.strip_prefix('>') {
        return format!("<lambda><params/><ret>{}</ret></lambda>", type_form(result));
    }
    match (text.split_once('*'), text.find(|c: char| c.is_ascii_digit())) {
        (Some((element, count)), _) => format!(r#"<arr size="{count}">{}</arr>"#, type_form(element)),
        (None, Some(digits)) => format!(r#"<t base="{}" size="{}"/>"#, &text[..digits], &text[digits..]),
        (None, None) => format!("<{text}/>"),
    }
}
