//! One run over a module: what its functions share, and how their texts are joined.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

use super::code::{Code, CompiledFunction};
use super::compiler::Compiler;
use super::data::Writer;
use super::select::{Grammar, Selector, Style};
use super::symbols::Symbols;
use super::targets::abi::Machine;
use super::targets::{self, generic::Generic};
use super::text::{Assembly, emit};
use crate::Error;
use crate::hash::Map;
use crate::ir::{Function, Linkage, Module, SymbolId};
use crate::optimize::Engine;

/// A module with fewer values than this is compiled on the calling thread.
const LEAST_PARALLEL_VALUES: usize = 300;

/// A function's `target-cpu` and `target-features`.
type Wishes<'m> = (Option<&'m str>, Option<&'m str>);

pub struct Session<'a> {
    pub compiler: &'a Compiler,
    pub module: &'a Module,
    pub symbols: Symbols,
    pub machine: &'static dyn Machine,
    pub engine: Engine<'a>,
    selectors: Map<Wishes<'a>, Arc<Selector>>,
}

pub struct Compiled {
    pub text: String,
    pub pool: Vec<Vec<u8>>,
    /// What a [`Finisher`](targets::generic::Finisher) says of it at the end of the module.
    pub note: String,
    pub summary: CompiledFunction,
}

fn wishes(function: &Function) -> Wishes<'_> {
    (function.attributes.target_cpu.as_deref(), function.attributes.target_features.as_deref())
}

pub fn unsupported(module: &Module, id: SymbolId, construct: String) -> Error {
    Error::Unsupported { symbol: module.symbol_name(id).to_owned(), construct }
}

impl<'a> Session<'a> {
    pub fn new(compiler: &'a Compiler, module: &'a Module, keeps_meanings: bool) -> Result<Session<'a>, Error> {
        let symbols = Symbols::new(module, &compiler.description)
            .map_err(|id| unsupported(module, id, "a name that an assembler cannot read".into()))?;
        let description = &compiler.description;
        let rewriters = Arc::new(targets::rules(compiler.built_in, compiler.optimizer.folds()));
        let style = Style { big_endian: module.shapes.layout.big_endian, keeps_meanings };
        let (mut selectors, mut by_features) = (Map::default(), Map::default());
        for function in &module.functions {
            selectors.entry(wishes(function)).or_insert_with_key(|&(processor, features): &Wishes| {
                let processor = compiler.processor.as_deref().or(processor).unwrap_or_default();
                let features =
                    description.features(processor, &format!("{},{}", features.unwrap_or_default(), compiler.features));
                let new_selector = |features: &Vec<String>| {
                    let grammar = Grammar::new(description.clone(), features.clone(), compiler.cost.clone());
                    Arc::new(Selector::new(grammar, rewriters.clone(), style))
                };
                Arc::clone(by_features.entry(features).or_insert_with_key(new_selector))
            });
        }
        let machine = compiler.built_in.map_or(&Generic { finisher: None } as &dyn Machine, |target| target.machine);
        Ok(Session { compiler, module, symbols, machine, engine: Engine::new(&compiler.optimizer, None), selectors })
    }

    pub fn selector(&self, function: &'a Function) -> &Selector {
        &self.selectors[&wishes(function)]
    }

    /// The functions that must be written, each with what `work` makes of it.
    pub fn each_function<T: Send>(
        &self,
        work: impl Fn(&'a Function) -> Result<T, String> + Sync,
    ) -> Vec<Result<T, Error>> {
        let is_written =
            |function: &&Function| self.module.symbol(function.symbol).linkage != Linkage::AvailableExternally;
        let functions: Vec<&Function> = self.module.functions.iter().filter(is_written).collect();
        let run = |function: &&'a Function| {
            work(function).map_err(|construct| unsupported(self.module, function.symbol, construct))
        };
        if functions.iter().map(|function| function.values.len()).sum::<usize>() < LEAST_PARALLEL_VALUES {
            functions.iter().map(run).collect()
        } else {
            // The largest go first, so that no thread is left with one of them at the end.
            let mut order: Vec<usize> = (0..functions.len()).collect();
            order.sort_by_key(|&index| Reverse(functions[index].values.len()));
            let mut results: Vec<_> = order.into_iter().par_bridge().map(|at| (at, run(&functions[at]))).collect();
            results.sort_by_cached_key(|(index, _)| *index);
            results.into_iter().map(|(_, result)| result).collect()
        }
    }

    pub fn compile(&self) -> Result<Code, Error> {
        let (module, compiler) = (self.module, self.compiler);
        if module.text.lines().take_while(|line| !line.starts_with("define")).any(|line| line.starts_with("module asm"))
        {
            return Err(Error::Unsupported { symbol: module.file.clone(), construct: "`module asm`".into() });
        }
        let features =
            compiler.description.features(compiler.processor.as_deref().unwrap_or_default(), &compiler.features);
        let mut out = Assembly::new(&compiler.description, &features);
        let (mut functions, mut skipped, mut pool) = (Vec::new(), Vec::new(), Vec::new());
        let mut notes = String::new();
        self.machine.header(&mut out);
        for result in self.each_function(|function| self.function(function)) {
            match result {
                Ok(compiled) => {
                    out.text.push_str(&compiled.text);
                    pool.extend(compiled.pool);
                    notes.push_str(&compiled.note);
                    functions.push(compiled.summary);
                }
                Err(error) => skipped.push(error),
            }
        }
        let mut writer = Writer { out: &mut out, module, symbols: &self.symbols };
        for id in (0..module.symbols.len() as u32).map(SymbolId) {
            let start = writer.out.text.len();
            if let Err(construct) = writer.global(id) {
                writer.out.text.truncate(start);
                skipped.push(unsupported(module, id, construct));
            }
        }
        writer.pool(pool);
        self.machine.finisher().into_iter().for_each(|finisher| finisher.module(&mut out, &notes));
        emit!(out, ".section .note.GNU-stack,\"\",%progbits");
        self.checked(Code { assembly: out.text, functions, skipped })
    }

    /// For a target without a calling convention: the listing of each function.
    pub fn list(&self) -> Result<Code, Error> {
        let mut code = Code { assembly: String::new(), functions: Vec::new(), skipped: Vec::new() };
        for result in self.each_function(|function| self.listing(function, 0)) {
            match result {
                Ok(listing) => {
                    code.assembly += &listing.to_string();
                    code.functions.push(listing.function);
                }
                Err(error) => code.skipped.push(error),
            }
        }
        self.checked(code)
    }

    fn checked(&self, mut code: Code) -> Result<Code, Error> {
        if self.compiler.keeps_going || code.skipped.is_empty() { Ok(code) } else { Err(code.skipped.swap_remove(0)) }
    }
}
