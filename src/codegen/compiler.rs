//! The back end's public face.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::code::Code;
use super::cost::{Cost, CostModel};
use super::description::Description;
use super::listing::Listing;
use super::session::Session;
use super::targets::{self, BuiltIn};
use super::targets::{abi::Machine, described::Described};
use crate::llvm::Unread;
use crate::{Error, Module, Optimizer, Rules};

/// Compiles modules for one target.
///
/// Functions run in parallel on the current [rayon](https://docs.rs/rayon) pool, and the result does not depend on
/// the number of threads.
///
/// ```
/// use eggcombine::{Compiler, Cost, Module};
///
/// let module = Module::parse("define i32 @f(i32 %x) {\n  %r = mul i32 %x, 9\n  ret i32 %r\n}\n")?;
/// let code = Compiler::for_target("x86_64-linux-gnu")?.cost(Cost::Latency).compile(&module)?;
/// assert!(code.assembly().contains("leal (%rdi,%rdi,8), %eax"));
/// # Ok::<(), eggcombine::Error>(())
/// ```
#[derive(Clone)]
pub struct Compiler {
    pub(super) description: Arc<Description>,
    /// `None` for a target file.
    pub(super) built_in: Option<&'static BuiltIn>,
    /// That of a target file with a convention.
    pub(super) described: Option<Arc<Described>>,
    pub(super) optimizer: Optimizer,
    pub(super) cost: Arc<dyn CostModel>,
    pub(super) processor: Option<String>,
    pub(super) features: String,
    pub(super) keeps_going: bool,
    pub(super) ignores_options: bool,
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Compiler").field("target", &self.description.name).finish_non_exhaustive()
    }
}

impl Compiler {
    /// For a triple such as `x86_64-linux-gnu`.
    ///
    /// # Errors
    /// [`Error::UnknownTarget`] if no built-in target answers to it.
    pub fn for_target(triple: &str) -> Result<Compiler, Error> {
        let known = || targets::ALL.iter().map(|target| target.architectures[0]).collect::<Vec<_>>().join(", ");
        let target =
            targets::find(triple).ok_or_else(|| Error::UnknownTarget { name: triple.to_owned(), known: known() })?;
        Ok(Compiler::new(Description::built_in(target.description), Some(target)))
    }

    /// For the module's own triple, or for x86-64 if it names none.
    ///
    /// # Errors
    /// As for [`Compiler::for_target`].
    pub fn for_module(module: &Module) -> Result<Compiler, Error> {
        Compiler::for_target(module.triple.as_deref().filter(|triple| !triple.is_empty()).unwrap_or("x86_64"))
    }

    /// For a target that is only a description, as `docs/targets.md` explains. `file` names it in messages. Unless it
    /// gives a calling convention, its code is listed over virtual registers.
    ///
    /// # Errors
    /// [`Error::Input`] if the description is malformed.
    pub fn for_description(file: &str, text: &str) -> Result<Compiler, Error> {
        let text = crate::error::normalized(text);
        let description =
            Description::parse(&text).map_err(|fault| Error::at(file, &text, fault.place, fault.message))?;
        Ok(Compiler::new(description, None))
    }

    /// The built-in folds, and the expansions that the built-in targets add to them: all that there is to prove.
    pub fn all_rules() -> Rules {
        let (folds, own) = (
            Rules::built_in(),
            targets::rule_files().flat_map(|file| file.expect("the built-in rules are well formed")),
        );
        Rules { list: folds.list.iter().cloned().chain(own).collect(), ..folds }
    }

    /// The first part of the usual triple of a built-in target, such as `x86_64`.
    pub fn architecture(&self) -> Option<&'static str> {
        self.built_in.map(|target| target.architectures[0])
    }

    fn new(description: Description, built_in: Option<&'static BuiltIn>) -> Compiler {
        let description = Arc::new(description);
        Compiler {
            described: description.convention.is_some().then(|| Arc::new(Described(description.clone()))),
            description,
            built_in,
            optimizer: Optimizer::new(),
            cost: Arc::new(Cost::default()),
            processor: None,
            features: String::new(),
            keeps_going: false,
            ignores_options: false,
        }
    }

    /// Uses the features of this processor, in place of each function's `target-cpu`.
    ///
    /// # Errors
    /// [`Error::UnknownProcessor`] if the target's description does not list it.
    pub fn cpu(self, name: &str) -> Result<Compiler, Error> {
        if !self.description.knows_processor(name) {
            return Err(Error::UnknownProcessor { name: name.to_owned(), target: self.description.name.clone() });
        }
        Ok(Compiler { processor: Some(name.to_owned()), ..self })
    }

    /// Turns features on and off, as in `+bmi,-fma`, after each function's `target-features`. Those that only
    /// allow instructions which the target does not describe are passed over.
    pub fn features(self, changes: &str) -> Compiler {
        Compiler { features: format!("{},{changes}", self.features), ..self }
    }

    /// Minimises a [`Cost`], or a [`CostModel`] of the caller's own.
    pub fn cost(self, model: impl CostModel + 'static) -> Compiler {
        Compiler { cost: Arc::new(model), ..self }
    }

    /// Takes the rules and the effort from this optimiser, which runs on each function first.
    pub fn optimizer(self, optimizer: Optimizer) -> Compiler {
        Compiler { optimizer, ..self }
    }

    /// Leaves out what cannot be compiled, and lists it in [`Code::skipped`], where there would be an error.
    pub fn keep_going(self, keeps_going: bool) -> Compiler {
        Compiler { keeps_going, ..self }
    }

    /// Passes over the attributes, module flags and target features that the back end cannot honour, and lists them in
    /// [`Code::warnings`], where there would be an error. The code then lacks what they ask for.
    pub fn ignore_options(self, ignores_options: bool) -> Compiler {
        Compiler { ignores_options, ..self }
    }

    /// Optimises and compiles every function and variable.
    ///
    /// # Errors
    /// [`Error::Unsupported`] names the first that cannot be compiled, and the construct that is the cause.
    pub fn compile(&self, module: &Module) -> Result<Code, Error> {
        let module = self.laid_out(module)?;
        let session = Session::new(self, &module, false)?;
        session.code(|| Ok(session.outcomes(|function| session.function(function))))
    }

    /// Compiles the content of a file. `file` is the name that error messages give it. `choose` is shown the module
    /// without its functions, and gives the compiler for it.
    ///
    /// The result is that of [`Module::parse_bytes`] and [`Compiler::compile`], in less time and memory: each function
    /// is compiled and dropped before the next is read.
    ///
    /// ```
    /// use eggcombine::Compiler;
    ///
    /// let text = "target triple = \"aarch64\"\ndefine void @f() {\n  ret void\n}\n";
    /// let code = Compiler::compile_bytes("f.ll", text.into(), Compiler::for_module)?;
    /// assert!(code.assembly().contains("\tret\n"));
    /// # Ok::<(), eggcombine::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for those two, and for `choose`.
    pub fn compile_bytes<E: From<Error>>(
        file: &str,
        bytes: Vec<u8>,
        choose: impl FnOnce(&Module) -> Result<Compiler, E>,
    ) -> Result<Code, E> {
        let mut unread = Unread::of_bytes(file, bytes)?;
        let compiler = choose(&unread.module)?;
        if !compiler.is_named_by(&unread.module) {
            unread = unread.with_layout(compiler.description.layout())?;
        }
        let session = Session::new(&compiler, &unread.module, false)?;
        let compile = |function| session.outcome(function, |function| session.function(function));
        Ok(session.code(|| Ok(unread.each(compile)?.0))?)
    }

    /// Selects each function's instructions without allocating registers, with up to `next_best` other sequences.
    /// Under [`Compiler::keep_going`], a function that cannot be compiled is left out.
    ///
    /// ```
    /// use eggcombine::{Compiler, Module};
    ///
    /// let module = Module::parse("define i64 @f(i64 %x) {\n  %r = udiv i64 %x, 10\n  ret i64 %r\n}\n")?;
    /// let listings = Compiler::for_target("x86_64")?.select(&module, 2)?;
    /// assert!(listings[0].instructions().all(|instruction| instruction.name != "divide"));
    /// assert_eq!(listings[0].run(&[1234], &mut ())?[0] as u64, 123);
    /// assert!(listings[0].next_best()[0].function().cost >= listings[0].function().cost);
    /// # Ok::<(), eggcombine::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Compiler::compile`].
    pub fn select(&self, module: &Module, next_best: usize) -> Result<Vec<Listing>, Error> {
        let module = self.laid_out(module)?;
        let session = Session::new(self, &module, true)?;
        let outcomes = session.outcomes(|function| session.listing(function, next_best));
        outcomes.into_iter().flatten().filter(|result| result.is_ok() || !self.keeps_going).collect()
    }

    /// `None` for a target whose code can only be listed.
    pub(super) fn machine(&self) -> Option<&dyn Machine> {
        self.built_in.map(|target| target.machine).or_else(|| Some(self.described.as_deref()? as &dyn Machine))
    }

    /// Whether a module names this target, and so has its sizes and alignments already.
    fn is_named_by(&self, module: &Module) -> bool {
        let own = module.triple.as_deref().and_then(targets::find).filter(|_| module.shapes.layout.is_known);
        own.zip(self.built_in).is_some_and(|(own, target)| own.architectures == target.architectures)
    }

    fn laid_out<'m>(&self, module: &'m Module) -> Result<Cow<'m, Module>, Error> {
        Ok(if self.is_named_by(module) {
            Cow::Borrowed(module)
        } else {
            Cow::Owned(module.with_layout(self.description.layout())?)
        })
    }
}
