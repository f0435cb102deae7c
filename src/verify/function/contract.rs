//! What the attributes and metadata of a function, a call or an instruction are to the checker.

use std::collections::BTreeSet;

use crate::ir::{Effects, Flags};
use crate::llvm::{Annotation, Annotations};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The model has its whole meaning, or it has none for what the code does.
    Settled,
    /// It can only add poison or undefined behaviour. The replacement may lack it, and must not add it.
    Promise,
    /// It says how values are passed, so two calls that differ in it do different things.
    Passing,
    /// Nothing is known of it, so both sides must have it.
    Unknown,
}

const MODELLED: &str = "noundef nonnull align range nofpclass dereferenceable dereferenceable_or_null fpmath";

const HINTS: &str = "call invoke notail ccc immarg private internal external weak weak_odr linkonce linkonce_odr \
    extern_weak available_externally dso_local dso_preemptable default hidden protected dllimport dllexport \
    unnamed_addr local_unnamed_addr comdat alwaysinline noinline inlinehint cold hot minsize optsize optnone optdebug \
    uwtable nonlazybind nomerge !prof !nontemporal !unpredictable !annotation !srcloc !DIAssignID !make.implicit \
    !nosanitize !heapallocsite !irr_loop";

const PROMISES: &str = "tail fast-math nounwind willreturn noreturn mustprogress nofree nosync norecurse nocallback speculatable \
    nocreateundeforpoison memory readnone readonly writeonly argmemonly inaccessiblememonly \
    inaccessiblemem_or_argmemonly noalias nocapture captures returned writable initializes dead_on_unwind \
    dead_on_return allocsize allockind allocalign allocptr";

const PASSING: &str = "signext zeroext inreg byval byref sret nest swiftself swiftasync musttail";

/// These let an optimiser do more than the model allows for.
const PERMISSIONS: &str = "nocreateundeforpoison writable initializes dead_on_unwind dead_on_return allocsize allockind \
    \"no-nans-fp-math\" \"no-infs-fp-math\" \"no-signed-zeros-fp-math\" \"unsafe-fp-math\" \"approx-func-fp-math\" \
    !invariant.load !invariant.group !callees !noalias.addrspace";

/// These tie a call to more than its arguments and the memory that it can reach.
const BEYOND_THE_MODEL: &str = "returns_twice convergent naked presplitcoroutine swifterror inalloca preallocated";

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

fn role(name: &str) -> Role {
    if is_in(HINTS, name) || is_in(MODELLED, name.trim_start_matches('!')) || Flags::from_keyword(name).is_some() {
        Role::Settled
    } else if is_in(PROMISES, name) || name.starts_with('!') {
        Role::Promise
    } else if is_in(PASSING, name) || name.ends_with("cc") {
        Role::Passing
    } else {
        Role::Unknown
    }
}

pub fn has(annotations: &[Annotation], name: &str) -> bool {
    annotations.iter().any(|annotation| annotation.name == name)
}

/// Whether they make poison and undef undefined behaviour.
pub fn demands_defined(annotations: &[Annotation]) -> bool {
    let demands = ["noundef", "dereferenceable", "dereferenceable_or_null", "byval"];
    annotations.iter().any(|annotation| demands.contains(&annotation.name.trim_start_matches('!')))
}

/// What `readonly` and its like, among these, leave allowed.
pub fn allowed(annotations: &[Annotation]) -> Effects {
    let allows = |annotation: &Annotation| match annotation.name {
        "readnone" => Effects::empty(),
        "readonly" => Effects::READS,
        "writeonly" => Effects::WRITES,
        _ => Footprint::ALL.rest,
    };
    annotations.iter().fold(Footprint::ALL.rest, |all, annotation| all & allows(annotation))
}

/// What a function may do to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// Through its pointer arguments.
    pub arguments: Effects,
    /// To state that no pointer of the module leads to.
    pub hidden: Effects,
    pub rest: Effects,
}

impl Footprint {
    pub const NONE: Footprint = Footprint::uniform(Effects::empty());
    pub const ALL: Footprint = Footprint::uniform(Effects::READS.union(Effects::WRITES));

    const fn uniform(effects: Effects) -> Footprint {
        Footprint { arguments: effects, hidden: effects, rest: effects }
    }

    pub fn any(self) -> Effects {
        self.arguments | self.hidden | self.rest
    }

    fn of(annotation: &Annotation) -> Footprint {
        let (none, all) = (Effects::empty(), Footprint::ALL.rest);
        match annotation.name {
            "argmemonly" => Footprint { arguments: all, ..Footprint::NONE },
            "inaccessiblememonly" => Footprint { hidden: all, ..Footprint::NONE },
            "inaccessiblemem_or_argmemonly" => Footprint { rest: none, ..Footprint::ALL },
            "memory" => annotation.argument.split(',').fold(Footprint::NONE, |before, part| {
                let mut words = part.split([' ', '(', ')', ':']).filter(|word| !word.is_empty());
                let effects = match words.next_back() {
                    Some("none") => none,
                    Some("read") => Effects::READS,
                    Some("write") => Effects::WRITES,
                    _ => all,
                };
                match words.next() {
                    None => Footprint::uniform(effects),
                    Some("argmem") => Footprint { arguments: effects, ..before },
                    // `errno` is memory like any other, and a target's own state is hidden.
                    Some("errnomem") => Footprint { rest: before.rest | effects, ..before },
                    Some(_) => Footprint { hidden: before.hidden | effects, ..before },
                }
            }),
            _ => Footprint::uniform(allowed(std::slice::from_ref(annotation))),
        }
    }
}

#[derive(Clone, Default)]
pub struct Contract<'a>(pub Annotations<'a>);

impl<'a> Contract<'a> {
    /// Adds what the callee's declaration says.
    pub fn merge(&mut self, declared: Annotations<'a>) {
        self.0.result.extend(declared.result);
        self.0.function.extend(declared.function);
        self.0.parameters.iter_mut().zip(declared.parameters).for_each(|(own, declared)| own.extend(declared));
    }

    pub fn has(&self, name: &str) -> bool {
        has(&self.0.function, name)
    }

    /// Adds an attribute. Both sides must have one of an unknown name, with the same argument.
    pub fn add(&mut self, name: &'a str, argument: String) {
        self.0.function.push(Annotation { name, argument, numbers: Vec::new() });
    }

    pub fn promise(&mut self, name: &'a str) {
        self.add(name, String::new());
    }

    pub fn parameter(&self, index: usize) -> &[Annotation<'a>] {
        self.0.parameters.get(index).map_or(&[], Vec::as_slice)
    }

    pub fn footprint(&self) -> Footprint {
        self.0.function.iter().map(Footprint::of).fold(Footprint::ALL, |a, b| Footprint {
            arguments: a.arguments & b.arguments,
            hidden: a.hidden & b.hidden,
            rest: a.rest & b.rest,
        })
    }

    /// Each annotation, with the number of its parameter if it is on one.
    fn all(&self) -> impl Iterator<Item = (&Annotation<'a>, Option<usize>)> {
        let parameters =
            self.0.parameters.iter().zip(1..).flat_map(|(all, nth)| all.iter().map(move |one| (one, Some(nth))));
        self.0.result.iter().chain(&self.0.function).map(|annotation| (annotation, None)).chain(parameters)
    }

    /// Those with this role, each as its name in backquotes and where it stands, and then its argument.
    pub fn listed(&self, wanted: Role) -> Listed {
        let describe = |(annotation, parameter): (&Annotation, Option<usize>)| {
            let place = parameter.map(|nth| format!(" on parameter {nth}")).unwrap_or_default();
            (format!("`{}`{place}", annotation.name), annotation.argument.clone())
        };
        self.all().filter(|(annotation, _)| role(annotation.name) == wanted).map(describe).collect()
    }

    fn find(&self, list: &str) -> Option<&'a str> {
        let is_on = |annotation: &&Annotation| annotation.argument != "= \"false\" ";
        self.all().map(|(annotation, _)| annotation).filter(is_on).map(|on| on.name).find(|name| is_in(list, name))
    }

    /// Why a difference may be allowed after all.
    pub fn unmodelled_permission(&self) -> Option<String> {
        let name = self.find(PERMISSIONS).or(has(&self.0.result, "noalias").then_some("noalias"))?;
        Some(format!("what `{name}` allows is not modelled"))
    }

    pub fn require_modelled(&self) -> Result<(), String> {
        self.find(BEYOND_THE_MODEL).map_or(Ok(()), |name| Err(format!("`{name}` is not modelled")))
    }
}

pub type Listed = BTreeSet<(String, String)>;

/// The name of the first of `these` that `those` lack.
pub fn first_extra<'a>(these: &'a Listed, those: &'a Listed) -> Option<&'a str> {
    these.difference(those).next().map(|(name, _)| name.as_str())
}

/// The name of the first that only one of the two has.
pub fn first_difference<'a>(these: &'a Listed, those: &'a Listed) -> Option<&'a str> {
    first_extra(these, those).or_else(|| first_extra(those, these))
}
