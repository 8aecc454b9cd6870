//! The table of directives, and those that describe symbols and the target.

use isakit_hsaco::{Binding, SymbolKind, Visibility};

use super::State;
use super::symbols::Definition;
use super::text::{Lines, Operands, Outcome, fault, unknown};
use crate::amd::Target;

#[derive(Clone, Copy)]
enum Directive {
    Integers(usize),
    /// A LEB128 number. The flag is true if it is signed.
    VariableLength(bool),
    Floats(usize),
    Strings(&'static [u8]),
    Space,
    Fill,
    Origin,
    /// The flag is true if the operand is an exponent of two. The number is the size of the fill pattern.
    Align(bool, usize),
    Common(Binding),
    Set,
    SetOnce,
    Bind(Binding),
    Show(Visibility),
    Type,
    Size,
    OwnSection,
    Section,
    PushSection,
    PopSection,
    Previous,
    Target,
    Version,
    Kernel,
    Metadata,
    Macro,
    ExitMacro,
    PurgeMacro,
    Repeat,
    /// The flag is true for a loop over characters, and false for one over arguments.
    ForEach(bool),
    Alternate(bool),
    Include,
    IncludeBytes,
    Warning,
    Error,
    End,
    /// Ends a block. It is an error outside one.
    Closer,
    /// For debuggers and linkers, or with no effect on a code object.
    Ignored,
}

use Directive::*;

const DIRECTIVES: &[(&[&str], Directive)] = &[
    (&[".long", ".int", ".4byte"], Integers(4)),
    (&[".byte"], Integers(1)),
    (&[".short", ".hword", ".2byte", ".value"], Integers(2)),
    (&[".quad", ".8byte"], Integers(8)),
    (&[".uleb128"], VariableLength(false)),
    (&[".sleb128"], VariableLength(true)),
    (&[".float", ".single"], Floats(4)),
    (&[".double"], Floats(8)),
    (&[".ascii"], Strings(b"")),
    (&[".asciz", ".string"], Strings(b"\0")),
    (&[".zero", ".space", ".skip"], Space),
    (&[".fill"], Fill),
    (&[".org"], Origin),
    (&[".p2align"], Align(true, 1)),
    (&[".p2alignw"], Align(true, 2)),
    (&[".p2alignl"], Align(true, 4)),
    (&[".balign", ".align"], Align(false, 1)),
    (&[".balignw"], Align(false, 2)),
    (&[".balignl"], Align(false, 4)),
    (&[".comm", ".common"], Common(Binding::Global)),
    (&[".lcomm"], Common(Binding::Local)),
    (&[".set", ".equ"], Set),
    (&[".equiv"], SetOnce),
    (&[".globl", ".global", ".extern"], Bind(Binding::Global)),
    (&[".weak"], Bind(Binding::Weak)),
    (&[".local"], Bind(Binding::Local)),
    (&[".hidden", ".internal"], Show(Visibility::Hidden)),
    (&[".protected"], Show(Visibility::Protected)),
    (&[".type"], Type),
    (&[".size"], Size),
    (&[".text", ".data", ".rodata", ".bss"], OwnSection),
    (&[".section"], Section),
    (&[".pushsection"], PushSection),
    (&[".popsection"], PopSection),
    (&[".previous"], Previous),
    (&[".amdgcn_target"], Directive::Target),
    (&[".amdhsa_code_object_version"], Version),
    (&[".amdhsa_kernel"], Kernel),
    (&[".amdgpu_metadata"], Metadata),
    (&[".macro"], Macro),
    (&[".exitm"], ExitMacro),
    (&[".purgem"], PurgeMacro),
    (&[".rept", ".rep"], Repeat),
    (&[".irp"], ForEach(false)),
    (&[".irpc"], ForEach(true)),
    (&[".altmacro"], Alternate(true)),
    (&[".noaltmacro"], Alternate(false)),
    (&[".include"], Include),
    (&[".incbin"], IncludeBytes),
    (&[".warning", ".print"], Warning),
    (&[".error", ".err", ".abort"], Error),
    (&[".end"], End),
    (&[".endm", ".endmacro", ".endr", ".end_amdhsa_kernel", ".end_amdgpu_metadata"], Closer),
    (&[".ident", ".file", ".loc", ".addrsig", ".addrsig_sym", ".no_dead_strip", ".cg_profile"], Ignored),
];

const SYMBOL_TYPES: &[(&str, SymbolKind)] =
    &[("function", SymbolKind::Function), ("object", SymbolKind::Object), ("notype", SymbolKind::Label)];

impl<'a> State<'a> {
    pub(super) fn directive(
        &mut self,
        name: &'a str,
        operands: &mut Operands<'a>,
        lines: &mut Lines<'a>,
    ) -> Outcome<'a> {
        let found = DIRECTIVES.iter().find_map(|(names, directive)| {
            names.iter().find(|known| known.eq_ignore_ascii_case(name)).map(|known| (*known, *directive))
        });
        let is_dropped = self.sections.current().kind.is_none();
        let (spelling, directive) = match found {
            Some(found) => found,
            None if name.starts_with(".cfi_") => (name, Ignored),
            None => {
                let known = DIRECTIVES.iter().flat_map(|(names, _)| *names).copied();
                return Err(unknown(name, "a directive", known.chain(super::conditions::openers())));
            }
        };
        match directive {
            Ignored => _ = operands.skip_all(),
            Integers(_) | VariableLength(_) if is_dropped => _ = operands.skip_all(),
            VariableLength(is_signed) => self.variable_length(is_signed, operands)?,
            Integers(size) => self.integers(size, operands)?,
            Floats(size) => self.floats(size, operands)?,
            Strings(terminator) => self.strings(terminator, operands)?,
            Space => self.space(operands)?,
            Fill => self.fill(operands)?,
            Origin => self.origin(operands)?,
            Align(is_power, size) => self.align(is_power, size, operands)?,
            Common(binding) => self.common(binding, operands)?,
            Set | SetOnce => {
                let symbol = operands.name()?;
                if matches!(directive, SetOnce)
                    && !matches!(self.symbols.definition(symbol), Definition::None)
                {
                    return Err(fault(symbol, format!("`{symbol}` is already defined")));
                }
                operands.expect_comma()?;
                self.assign(symbol, operands)?;
            }
            Bind(binding) => self.each(operands, |this, operands| {
                operands.name().map(|name| this.symbols.named(name).binding = Some(binding))
            })?,
            Show(visibility) => self.each(operands, |this, operands| {
                operands.name().map(|name| this.symbols.named(name).visibility = visibility)
            })?,
            Type => self.symbol_type(operands)?,
            Size => {
                let symbol = operands.name()?;
                operands.expect_comma()?;
                self.symbols.named(symbol).size = Some(self.value(operands)?);
            }
            OwnSection => self.sections.switch(spelling, Default::default()),
            Section => self.section(operands)?,
            PushSection => {
                self.sections.push();
                self.section(operands)?;
            }
            PopSection => self.sections.pop().ok_or_else(|| fault(name, "no `.pushsection` is open"))?,
            Previous => self.sections.swap(),
            Directive::Target => self.declare_target(operands)?,
            Version => self.version = self.number(operands, 4..=6)? as u8,
            Kernel => self.kernel(name, operands, lines)?,
            Metadata => self.read_metadata(name, lines)?,
            Macro => self.define_macro(name, operands, lines)?,
            ExitMacro => self.macros.exit(name)?,
            PurgeMacro => self.macros.purge(operands.name()?)?,
            Repeat => self.repeat_block(name, operands, lines)?,
            ForEach(by_character) => self.for_each(name, by_character, operands, lines)?,
            Alternate(is_on) => self.macros.is_alternate = is_on,
            IncludeBytes => self.include_bytes(operands)?,
            Warning => {
                self.warn(fault(name, operands.quoted().unwrap_or("the source asks for a warning here")))
            }
            Include => self.include(operands)?,
            Error => {
                return Err(fault(name, operands.quoted().unwrap_or("the source asks for an error here")));
            }
            End => self.stopped = true,
            Closer => return Err(fault(name, "this ends a block that was not begun")),
        }
        Ok(())
    }

    /// `.type NAME, @function`
    fn symbol_type(&mut self, operands: &mut Operands<'a>) -> Outcome<'a> {
        let name = operands.name()?;
        operands.comma();
        let written = operands.skip_all().trim_matches(['@', '%', '"']);
        let found = SYMBOL_TYPES.iter().find(|(known, _)| *known == written);
        let names = SYMBOL_TYPES.iter().map(|(known, _)| known);
        self.symbols.named(name).kind = found.ok_or_else(|| unknown(written, "a type of symbol", names))?.1;
        Ok(())
    }

    /// `.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"`
    fn declare_target(&mut self, operands: &mut Operands<'a>) -> Outcome<'a> {
        let text = operands.quoted()?;
        let outcome =
            text.parse().map_err(|error| fault(text, error)).and_then(|declared: Target| {
                match &self.target {
                    Some(chosen) if !chosen.accepts(declared.id()) => {
                        Err(fault(text, format!("the source is for {declared}, but the target is {chosen}")))
                    }
                    _ => self.set_target(declared, text),
                }
            });
        self.stopped |= outcome.is_err();
        outcome
    }
}
