//! One run over a module: what its functions share, and how their texts are joined.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use regalloc2::PRegSet;

use super::code::{Code, CompiledFunction};
use super::compiler::Compiler;
use super::data::Writer;
use super::debug::LineTables;
use super::description::Description;
use super::options::ModuleOptions;
use super::select::{Grammar, Rewriters, Selector, Style};
use super::symbols::Symbols;
use super::targets::abi::Machine;
use super::targets::{self, generic::Generic};
use super::text::{Assembly, emit};
use crate::Error;
use crate::combine::Engine;
use crate::hash::Map;
use crate::ir::{Function, Linkage, Module, SymbolId};
use crate::llvm::{LEAST_PARALLEL_BYTES, unquoted};
use crate::parallel::largest_first;

/// A module with fewer values than this is compiled on the calling thread.
const LEAST_PARALLEL_VALUES: usize = 300;

/// A function's `target-cpu` and `target-features`.
type Wishes = (Option<Arc<str>>, Option<Arc<str>>);

/// What a processor and its features come to.
pub struct Subtarget {
    pub selector: Arc<Selector>,
    pub reserved: PRegSet,
    pub refusals: Vec<String>,
}

/// What became of a function. One that need not be written has none.
pub type Outcome<T> = Option<Result<T, Error>>;

pub struct Session<'a> {
    pub compiler: &'a Compiler,
    pub module: &'a Module,
    pub symbols: Symbols,
    pub options: ModuleOptions<'a>,
    pub lines: Option<LineTables>,
    pub machine: &'a dyn Machine,
    pub engine: Engine<'a>,
    rewriters: Arc<Rewriters>,
    style: Style,
    subtargets: Mutex<Map<Wishes, Arc<Subtarget>>>,
    variant: OnceLock<Arc<Description>>,
    /// Each option that was ignored, with the first symbol that has it, if one does.
    ignored: Mutex<BTreeMap<String, Option<SymbolId>>>,
}

pub struct Compiled {
    pub symbol: SymbolId,
    pub text: String,
    pub pool: Vec<Vec<u8>>,
    /// The symbols that its exception table points to.
    pub pointed: Vec<SymbolId>,
    /// What a [`Finisher`](targets::abi::Finisher) says of it at the end of the module.
    pub note: String,
    pub summary: CompiledFunction,
}

fn unsupported(module: &Module, id: SymbolId, construct: String) -> Error {
    Error::Unsupported { symbol: module.symbol_name(id).to_owned(), construct }
}

impl<'a> Session<'a> {
    pub fn new(compiler: &'a Compiler, module: &'a Module, keeps_meanings: bool) -> Result<Session<'a>, Error> {
        let options = ModuleOptions::new(module, &compiler.description);
        let symbols = Symbols::new(module, &compiler.description, &options)
            .map_err(|id| unsupported(module, id, "a name that an assembler cannot read".into()))?;
        let machine = compiler.machine().unwrap_or(&Generic { finisher: None });
        let allows_placeholders = !keeps_meanings && machine.finisher().is_none();
        Ok(Session {
            compiler,
            module,
            style: Style {
                big_endian: module.shapes.layout.big_endian,
                keeps_meanings,
                allows_placeholders,
                labeller: symbols.labeller,
            },
            lines: LineTables::new(module, &options.entities).filter(|_| machine.finisher().is_none()),
            symbols,
            options,
            machine,
            engine: Engine::new(&compiler.optimizer, None),
            rewriters: Arc::new(targets::rules(compiler.built_in, compiler.optimizer.folds())),
            subtargets: Mutex::default(),
            variant: OnceLock::new(),
            ignored: Mutex::default(),
        })
    }

    /// Functions with the same features share one selector, and so what it remembers.
    pub fn subtarget(&self, function: &Function) -> Arc<Subtarget> {
        let wishes = (function.attributes.target_cpu.clone(), function.attributes.target_features.clone());
        let mut subtargets = self.subtargets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = subtargets.get(&wishes) {
            return known.clone();
        }
        let Compiler { description, processor, features, cost, .. } = self.compiler;
        let processor = processor.as_deref().or(wishes.0.as_deref()).unwrap_or_default();
        let changes = format!("{},{features}", wishes.1.as_deref().unwrap_or_default());
        let features = description.features(processor, &changes);
        let known = subtargets.values().map(|it| &it.selector).find(|it| it.grammar.features == features);
        let selector = known.cloned().unwrap_or_else(|| {
            let variant = self
                .compiler
                .built_in
                .and_then(|it| it.variant)
                .filter(|(feature, _)| features.iter().any(|it| it == feature));
            let description = variant
                .map_or(description, |(_, index)| self.variant.get_or_init(|| Arc::new(Description::built_in(index))));
            let grammar = Grammar::new(description.clone(), features, cost.clone());
            Arc::new(Selector::new(grammar, self.rewriters.clone(), self.style))
        });
        let (reserved, refusals) = self.options.features(processor, &changes);
        subtargets.entry(wishes).or_insert(Arc::new(Subtarget { selector, reserved, refusals })).clone()
    }

    /// Gives the first of some options that are not honoured, unless they are to be ignored.
    pub fn refuse(&self, owner: Option<SymbolId>, options: &[String]) -> Result<(), String> {
        for option in options {
            if !self.compiler.ignores_options {
                return Err(format!("{option}, which is not supported; `--ignore-options` compiles without it"));
            }
            let mut ignored = self.ignored.lock().unwrap_or_else(PoisonError::into_inner);
            ignored.entry(option.clone()).and_modify(|first| *first = owner.min(*first)).or_insert(owner);
        }
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        let name = |owner: &Option<SymbolId>| owner.map_or(&*self.module.file, |id| self.module.symbol_name(id));
        let ignored = self.ignored.lock().unwrap_or_else(PoisonError::into_inner);
        ignored.iter().map(|(option, owner)| format!("`{}`: ignored {option}", name(owner))).collect()
    }

    pub fn writer<'s, 'o>(&'s self, out: &'o mut Assembly<'s>) -> Writer<'s, 'o> {
        Writer { out, module: self.module, symbols: &self.symbols, options: &self.options }
    }

    /// `work` gives the construct that stands in its way, if one does.
    pub fn outcome<T>(&self, function: Function, work: impl Fn(Function) -> Result<T, String>) -> Outcome<T> {
        let id = function.symbol;
        let is_written = self.module.symbol(id).linkage != Linkage::AvailableExternally;
        is_written.then(|| work(function).map_err(|construct| unsupported(self.module, id, construct)))
    }

    /// For a module that holds its functions.
    pub fn outcomes<T: Send>(&self, work: impl Fn(Function) -> Result<T, String> + Sync) -> Vec<Outcome<T>> {
        let run = |function: &Function| self.outcome(function.clone(), &work);
        largest_first(&self.module.functions, |function| function.values.len(), LEAST_PARALLEL_VALUES, run)
    }

    /// The module's data is written while `functions` runs.
    pub fn code(
        &self,
        functions: impl FnOnce() -> Result<Vec<Outcome<Compiled>>, Error> + Send,
    ) -> Result<Code, Error> {
        let (outcomes, data) = if self.module.text.len() < LEAST_PARALLEL_BYTES {
            (functions(), self.data())
        } else {
            rayon::join(functions, || self.data())
        };
        let (outcomes, (data, refused_data)) = (outcomes?, data?);
        let (mut functions, mut skipped) = (Vec::with_capacity(outcomes.len()), Vec::new());
        for outcome in outcomes.into_iter().flatten() {
            outcome.map_or_else(|error| skipped.push(error), |compiled| functions.push(compiled));
        }
        skipped.extend(refused_data);
        if !self.compiler.keeps_going && !skipped.is_empty() {
            return Err(skipped.swap_remove(0));
        }
        let assembly = match self.compiler.machine() {
            Some(_) => self.assembly(&functions, &data),
            None => functions.iter().map(|compiled| &*compiled.text).collect(),
        };
        let functions = functions.into_iter().map(|compiled| compiled.summary).collect();
        Ok(Code { assembly, functions, skipped, warnings: self.warnings() })
    }

    /// The text of the variables and aliases, and why some were left out. A listing has no way to write them.
    fn data(&self) -> Result<(String, Vec<Error>), Error> {
        let (module, mut out, mut refused) = (self.module, Assembly::new(&self.compiler.description, &[]), Vec::new());
        if self.compiler.machine().is_none() {
            return Ok(Default::default());
        }
        self.refuse(None, &self.options.refusals)
            .map_err(|construct| Error::Unsupported { symbol: module.file.clone(), construct })?;
        let mut writer = self.writer(&mut out);
        for id in (0..module.symbols.len() as u32).map(SymbolId) {
            let start = writer.out.text.len();
            // Functions answer for themselves, and for those that they call.
            let refusals = if module.symbol(id).is_function { &[] } else { &self.options.of(id).refusals[..] };
            if let Err(construct) = self.refuse(Some(id), refusals).and_then(|()| writer.global(id)) {
                writer.out.text.truncate(start);
                refused.push(unsupported(module, id, construct));
            }
        }
        Ok((out.text, refused))
    }

    fn assembly(&self, functions: &[Compiled], data: &str) -> String {
        /// For the header, the pool and the notes of most modules.
        const SPARE_BYTES: usize = 1 << 14;
        let Compiler { description, processor, features, .. } = self.compiler;
        let features = description.features(processor.as_deref().unwrap_or_default(), features);
        let mut out = Assembly::new(description, &features);
        let texts = functions.iter().map(|compiled| &*compiled.text).chain([data]);
        out.text.reserve(texts.clone().map(str::len).sum::<usize>() + SPARE_BYTES);
        self.machine.header(&mut out);
        self.lines.iter().for_each(|lines| lines.header(&mut out, self.module));
        for line in &self.options.entities.assembly {
            out.text.extend([&String::from_utf8_lossy(&unquoted(line)), "\n"]);
        }
        out.text.extend(texts);
        let pool = functions.iter().flat_map(|compiled| compiled.pool.iter().cloned()).collect();
        self.writer(&mut out).pool(pool);
        self.writer(&mut out).pointers(functions.iter().flat_map(|compiled| &compiled.pointed).copied().collect());
        self.writer(&mut out).protection_note();
        if let Some(lines) = &self.lines {
            lines.unit(&mut out, self.module, &self.symbols, functions.iter().map(|compiled| compiled.symbol));
        }
        if let Some(finisher) = self.machine.finisher() {
            finisher.module(&mut out, &functions.iter().map(|compiled| &*compiled.note).collect::<String>());
        }
        emit!(out, ".section .note.GNU-stack,\"\",%progbits");
        out.text
    }
}
