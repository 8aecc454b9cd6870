//! What the parser makes of a file.

use super::Span;
use super::lexer::Token;

/// A word with its place.
pub(super) type Word<'a> = Token<'a>;

/// The items of all files, which share one name space.
#[derive(Debug, Default)]
pub(super) struct Items<'a> {
    pub functions: Vec<Function<'a>>,
    pub sets: Vec<(Word<'a>, Vec<Alternative<'a>>)>,
    pub enums: Vec<(Word<'a>, Vec<EnumMember<'a>>)>,
    pub intrinsics: Vec<Declaration<'a>>,
    pub families: Vec<Family<'a>>,
    pub rules: Vec<Rule<'a>>,
    /// A part of the hardware, with the names of its instructions.
    pub out_of_scope: Vec<(&'a str, Vec<Pattern<'a>>)>,
}

/// A member of an `enum`, with the words that stand for it in a description.
pub(super) type EnumMember<'a> = (Word<'a>, Option<&'a str>);

/// An `intrinsic`.
#[derive(Debug)]
pub(super) struct Declaration<'a> {
    pub name: Word<'a>,
    /// The name and the type of each parameter.
    pub parameters: Vec<(Word<'a>, Word<'a>)>,
}

/// A `fn`, or without parameters a `const`.
#[derive(Debug)]
pub(super) struct Function<'a> {
    pub name: Word<'a>,
    pub parameters: Option<Vec<Word<'a>>>,
    pub steps: Vec<Step<'a>>,
    pub result: Term<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Scalar,
    Vector,
    Packed,
}

/// One definition, for all the instructions that its patterns spell.
#[derive(Debug)]
pub(super) struct Family<'a> {
    pub section: Section,
    pub patterns: Vec<Pattern<'a>>,
    pub condition: Option<Term<'a>>,
    pub steps: Vec<Step<'a>>,
}

/// A `rule`: a computation that is not an instruction, under each name that its patterns spell.
#[derive(Debug)]
pub(super) struct Rule<'a> {
    pub patterns: Vec<Pattern<'a>>,
    /// The name and the type of each parameter.
    pub parameters: Vec<(Word<'a>, Word<'a>)>,
    pub results: Vec<Word<'a>>,
    pub condition: Option<Term<'a>>,
    pub steps: Vec<Step<'a>>,
}

#[derive(Debug)]
pub(super) struct Pattern<'a> {
    pub span: Span,
    pub pieces: Vec<Piece<'a>>,
    /// What `<X=1>` binds.
    pub bindings: Vec<(Word<'a>, Word<'a>)>,
}

#[derive(Debug)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    Choice { variables: Vec<Word<'a>>, alternatives: Vec<Alternative<'a>> },
}

/// `spelling` or `spelling=value,value`.
#[derive(Debug)]
pub(super) struct Alternative<'a> {
    pub spelling: Word<'a>,
    pub values: Vec<Word<'a>>,
}

/// A statement.
#[derive(Debug)]
pub(super) enum Step<'a> {
    Let(Word<'a>, Term<'a>),
    Var(Word<'a>, Term<'a>),
    Assign(Term<'a>, Term<'a>),
    If(Term<'a>, Vec<Step<'a>>, Vec<Step<'a>>),
    For(Box<Range<'a>>, Vec<Step<'a>>),
    /// The result of a function, or the call of an intrinsic.
    Value(Term<'a>),
}

/// `variable in start..end`.
#[derive(Debug)]
pub(super) struct Range<'a> {
    pub variable: Word<'a>,
    pub start: Term<'a>,
    pub end: Term<'a>,
}

/// An expression.
#[derive(Debug)]
pub(super) struct Term<'a> {
    pub span: Span,
    pub form: Form<'a>,
}

#[derive(Debug)]
pub(super) enum Form<'a> {
    /// A name or a number.
    Word(Word<'a>),
    Prefix(&'a str, Box<Term<'a>>),
    Infix(&'a str, Box<[Term<'a>; 2]>),
    Choose(Box<[Term<'a>; 3]>),
    Call(Word<'a>, Vec<Term<'a>>),
    /// `for i in 0..4: term`, which stands for several arguments.
    Each(Box<Range<'a>>, Box<Term<'a>>),
    Dot(Box<Term<'a>>, Word<'a>),
    Index(Box<[Term<'a>; 2]>),
    /// `value[high:low]`.
    Slice(Box<[Term<'a>; 3]>),
}
