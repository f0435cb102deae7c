//! A rule as an [`egg::Rewrite`]: the same matcher, behind egg's two traits.

use std::sync::Arc;

use egg::{Applier, Id, PatternAst, Rewrite, SearchMatches, Searcher, Subst, Symbol, Var};

use super::{Match, Matcher};
use crate::graph::{Analysis, Graph, Member, Node, View};
use crate::ir::Flags;
use crate::rules::Rule;

/// Where a substitution holds the number of the alternative that matched. Its registers follow.
const CASE: u32 = 0;

/// The alternatives and directions of one rule.
#[derive(Clone)]
struct Cases(Arc<Matcher>);

/// `cases` are the alternatives and directions of one rule.
pub fn rewrite(name: &str, cases: &[Arc<Rule>]) -> Rewrite<Node, Analysis> {
    let cases = Cases(Arc::new(Matcher::new(cases)));
    Rewrite::new(name, cases.clone(), cases).expect("the applier names no variable")
}

impl Cases {
    /// `members` are those of one class.
    fn search_class<'a>(&self, view: &View, members: &[Member], limit: usize) -> Option<SearchMatches<'a, Node>> {
        let mut matches = Vec::new();
        members.iter().for_each(|member| self.0.search(view, member, Flags::NONE, &mut matches));
        matches.truncate(limit);
        let eclass = matches.first()?.class();
        Some(SearchMatches { eclass, substs: matches.iter().map(substitution).collect(), ast: None })
    }
}

fn substitution(found: &Match) -> Subst {
    let mut subst = Subst::default();
    for (number, id) in (CASE..).zip([Id::from(found.rule)].iter().chain(&found.registers)) {
        subst.insert(Var::from_u32(number), *id);
    }
    subst
}

impl Searcher<Node, Analysis> for Cases {
    fn search_eclass_with_limit(&self, graph: &Graph, class: Id, limit: usize) -> Option<SearchMatches<'_, Node>> {
        let view = View::new(graph, u16::MAX);
        self.search_class(&view, view.members(graph.find(class)), limit)
    }

    /// One view serves all the classes.
    fn search_with_limit(&self, graph: &Graph, mut limit: usize) -> Vec<SearchMatches<'_, Node>> {
        let view = View::new(graph, u16::MAX);
        let classes = view.all_members().chunk_by(|a, b| a.class == b.class);
        let search = |members| self.search_class(&view, members, limit).inspect(|found| limit -= found.substs.len());
        classes.filter_map(search).collect()
    }

    fn vars(&self) -> Vec<Var> {
        Vec::new()
    }
}

impl Applier<Node, Analysis> for Cases {
    fn apply_one(
        &self,
        graph: &mut Graph,
        class: Id,
        subst: &Subst,
        _: Option<&PatternAst<Node>>,
        name: Symbol,
    ) -> Vec<Id> {
        let registers = (CASE + 1..).map_while(|number| subst.get(Var::from_u32(number)).copied()).collect();
        let found = subst.get(Var::from_u32(CASE)).map(|&case| Match { rule: case.into(), registers });
        let result = found.and_then(|found| self.0.instantiate(graph, &found));
        if result.is_some_and(|result| graph.union_trusted(class, result, name)) { vec![class] } else { Vec::new() }
    }
}
