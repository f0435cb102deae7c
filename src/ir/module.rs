//! A module: its text, its symbols and its function bodies.

use std::sync::{Arc, OnceLock};

use super::{Attributes, Def, Effects, Function, Name, Shapes, Span, Type, Value, ValueData};
use crate::hash::Map;

/// A module of LLVM IR. Printing it gives back, as written, everything that was not rewritten.
///
/// ```
/// let text = "define i8 @same(i8 %x) {\n  ret i8 %x\n}\n";
/// assert_eq!(eggcombine::Module::parse(text)?.to_string(), text);
/// # Ok::<(), eggcombine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) file: String,
    pub(crate) text: Arc<String>,
    pub(crate) triple: Option<String>,
    pub(crate) shapes: Arc<Shapes>,
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) symbol_ids: Map<Box<str>, SymbolId>,
    pub(crate) functions: Vec<Function>,
    /// Where each numbered metadata node is written.
    pub(crate) metadata: Arc<Map<u32, Span>>,
    /// `uselistorder` directives, which have no meaning and which any rewrite would falsify.
    pub(crate) use_orders: Vec<Span>,
    /// Whether any `blockaddress` is written, so that an unreachable block may still be named.
    pub(crate) names_blocks: bool,
    /// Another library may stand in for any symbol that is not known to be local.
    pub(crate) allows_interposition: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub u32);

/// A function, variable or alias.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// As written, without the `@`.
    pub name: Span,
    /// The whole declaration or definition, without a function's body.
    pub text: Span,
    pub is_function: bool,
    /// Its bytes are nobody else's: it is no alias, and no other definition can take its place.
    pub is_distinct: bool,
    /// An access through it reaches no other global: it is no alias, though it may be defined elsewhere.
    pub is_own_object: bool,
    pub may_be_null: bool,
    pub is_thread_local: bool,
    /// A function's result type, or the type of a variable's content.
    pub ty: Type,
    /// The initialiser of a constant whose content is final.
    pub content: Option<Span>,
    /// Its bytes, once something has asked for them.
    pub bytes: OnceLock<Option<Box<crate::llvm::Data>>>,
    pub result: Attributes,
    pub attributes: FunctionAttributes,
    pub linkage: Linkage,
    /// `hidden` or `protected`.
    pub visibility: Option<&'static str>,
    pub is_dso_local: bool,
    /// It has a body, an initialiser or a target.
    pub is_defined: bool,
    /// It is an `alias` or an `ifunc`.
    pub is_alias: bool,
    pub is_constant: bool,
    pub is_variadic: bool,
    /// A calling convention other than C's.
    pub convention: Option<Box<str>>,
    /// 0 if none is written.
    pub align: u64,
    /// With its quotes.
    pub section: Option<Span>,
    /// A variable's first content, or an alias's target.
    pub initializer: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    Private,
    Internal,
    /// Any kind of `weak` or `linkonce`.
    Weak,
    Common,
    Appending,
    AvailableExternally,
}

impl Symbol {
    /// An external declaration of which nothing else is known.
    pub fn new(name: Span, text: Span) -> Symbol {
        Symbol {
            name,
            text,
            is_function: false,
            is_distinct: false,
            is_own_object: false,
            may_be_null: false,
            is_thread_local: false,
            ty: Type::VOID,
            content: None,
            bytes: OnceLock::new(),
            result: Attributes::default(),
            attributes: FunctionAttributes::default(),
            linkage: Linkage::External,
            visibility: None,
            is_dso_local: false,
            is_defined: false,
            is_alias: false,
            is_constant: false,
            is_variadic: false,
            convention: None,
            align: 0,
            section: None,
            initializer: None,
        }
    }
}

/// The attributes of a function or call that bear on rewriting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionAttributes {
    pub memory: Effects,
    pub will_return: bool,
    pub no_unwind: bool,
    pub opt_none: bool,
    pub strict_fp: bool,
    pub flushes_denormals: bool,
    pub null_is_valid: bool,
    pub returns_twice: bool,
    /// It has `nobuiltin` or a `"no-builtin…"`, so the C library's names may mean something else to it.
    pub has_no_builtins: bool,
    /// A sanitizer is to report its undefined behaviour, which must therefore stay.
    pub is_sanitized: bool,
    /// An attribute that changes how it is entered or called, such as `interrupt`.
    pub changes_convention: Option<&'static str>,
    /// Where a call of it or in it stands may matter, so that equal calls are not merged.
    pub is_convergent: bool,
    /// The memory that it may write is only what its arguments point to, or what the module cannot name.
    pub writes_only_arguments: bool,
    pub target_cpu: Option<Arc<str>>,
    pub target_features: Option<Arc<str>>,
}

impl Default for FunctionAttributes {
    fn default() -> FunctionAttributes {
        FunctionAttributes {
            memory: Effects::READS | Effects::WRITES,
            will_return: false,
            no_unwind: false,
            opt_none: false,
            strict_fp: false,
            flushes_denormals: false,
            null_is_valid: false,
            returns_twice: false,
            has_no_builtins: false,
            is_sanitized: false,
            changes_convention: None,
            is_convergent: false,
            writes_only_arguments: false,
            target_cpu: None,
            target_features: None,
        }
    }
}

impl FunctionAttributes {
    /// Whether no object can be at the null of this type of pointer.
    pub fn is_null_invalid(&self, pointer: Type) -> bool {
        !self.null_is_valid && pointer.address_space() == 0
    }

    pub fn merge(&mut self, other: &FunctionAttributes) {
        self.memory &= other.memory;
        self.will_return |= other.will_return;
        self.no_unwind |= other.no_unwind;
        self.opt_none |= other.opt_none;
        self.strict_fp |= other.strict_fp;
        self.flushes_denormals |= other.flushes_denormals;
        self.null_is_valid |= other.null_is_valid;
        self.returns_twice |= other.returns_twice;
        self.has_no_builtins |= other.has_no_builtins;
        self.is_sanitized |= other.is_sanitized;
        self.changes_convention = self.changes_convention.or(other.changes_convention);
        self.is_convergent |= other.is_convergent;
        self.writes_only_arguments |= other.writes_only_arguments;
        self.target_cpu = other.target_cpu.clone().or(self.target_cpu.take());
        self.target_features = other.target_features.clone().or(self.target_features.take());
    }

    pub fn effects(&self) -> Effects {
        if self.will_return && self.no_unwind { self.memory } else { self.memory | Effects::MAY_STOP }
    }

    /// Whether FP arithmetic is IEEE's, rounding to nearest, with exceptions unobserved.
    pub fn has_default_floats(&self) -> bool {
        !self.strict_fp && !self.flushes_denormals
    }
}

impl Module {
    pub(crate) fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    pub(crate) fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }

    /// As written, without the `@`.
    pub(crate) fn symbol_name(&self, id: SymbolId) -> &str {
        self.slice(self.symbol(id).name)
    }

    /// The function with this name, given with or without its `@` and its quotes.
    pub(crate) fn function(&self, name: &str) -> Result<&Function, crate::Error> {
        let name = name.strip_prefix('@').unwrap_or(name);
        let is_named =
            |function: &&Function| self.symbol_name(function.symbol).trim_matches('"') == name.trim_matches('"');
        self.functions.iter().find(is_named).ok_or_else(|| crate::Error::UnknownFunction(name.to_owned()))
    }

    /// With its `%`. `None` for a value that has no name yet.
    pub(crate) fn local_name(&self, value: &ValueData) -> Option<String> {
        match value.name {
            Name::Written(span) => Some(format!("%{}", self.slice(span))),
            Name::Implied(number) => Some(format!("%{number}")),
            Name::Fresh => None,
        }
    }

    /// The name of the callee, if `call` may be taken for one of the C library's function of that name.
    pub(crate) fn builtin_name<'a>(&'a self, function: &'a Function, call: Value) -> Option<&'a str> {
        matches!(&function[call].def, Def::Call(site) if site.is_builtin).then(|| self.callee_name(function, call))?
    }

    /// The name of the function that `call` calls directly, without the `@`.
    pub(crate) fn callee_name<'a>(&'a self, function: &'a Function, call: Value) -> Option<&'a str> {
        let Def::Call(_) = function[call].def else { return None };
        match &function[function[call].operands[0]].def {
            Def::Symbol(id, 0) => Some(self.symbol_name(*id)),
            Def::Verbatim(undeclared) => undeclared.strip_prefix('@'),
            _ => None,
        }
    }
}
