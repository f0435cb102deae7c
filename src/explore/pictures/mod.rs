//! Results as self-contained pages, and as graphs for Graphviz.

mod diagram;
mod html;

pub use diagram::{Arrow, Cell, Diagram};

use super::names;
use super::{
    Combined, Contest, Derivation, DerivationStep, Explanation, FunctionResults, Interactions, Relation, Tally,
};
use html::{Html, element, folded, listings, page, picture, table, tagged, text};

const MODEL: &str = "The orders are those of a model of a worklist combiner with eggcombine's own rules, not of LLVM. \
                     An instruction costs 1, and a division 4.";

/// A page shows no more functions or relations than this. JSON has them all.
const MAX_ROWS: usize = 300;
/// A graph of more rules than this shows only those that fight.
const MAX_DRAWN_RULES: usize = 24;

fn captioned<'a>(caption: &str, combined: &'a Combined) -> (String, &'a str) {
    (format!("{caption}: cost {}", combined.cost), &combined.ir)
}

impl Contest {
    /// One page: wins and losses against each rival, the rules behind each win, and then the functions, losses first.
    pub fn html(&self) -> String {
        let mut shown: Vec<&FunctionResults> = self.functions.iter().collect();
        shown.sort_by_key(|results| (!results.is_loss(), results.is_tie()));
        shown.truncate(MAX_ROWS);
        let heads = ["saturation against", "their cost", "our cost", "wins", "ties", "losses", ""];
        let orders =
            self.functions.iter().take(1).flat_map(|first| &first.orders).map(|ordered| ordered.order.to_string());
        let columns = ["function", "input", "saturation"].map(String::from).into_iter().chain(orders);
        let reference = shown.iter().any(|results| results.reference.is_some()).then(|| "reference".to_owned());
        let wins = shown.iter().filter_map(|results| Some(vec![text(self.label(results)), text(results.win()?)]));
        let content = [
            table(heads, self.totals.iter().map(tally_row)),
            tagged("p class=\"note\"", MODEL),
            tagged("h2", "Where saturation wins, and why"),
            table(["function", "cost, and the rules of the result"], wins),
            tagged("h2", format!("{} of {} functions, losses first", shown.len(), self.functions.len())),
            table(columns.chain(reference), shown.iter().map(|results| cost_row(self.label(results), results))),
            shown
                .iter()
                .map(|results| folded(names::shown(&results.name), shown.len() == 1, results_side_by_side(results)))
                .collect(),
        ];
        page("Saturation against worklists", content)
    }
}

fn tally_row(tally: &Tally) -> Vec<Html> {
    let numbers = [tally.cost, tally.our_cost, tally.wins, tally.ties, tally.losses].map(text);
    let bar = html::bar([("wins", tally.wins), ("ties", tally.ties), ("losses", tally.losses)]);
    [text(&tally.rival)].into_iter().chain(numbers).chain([bar]).collect()
}

/// A rival's cost is coloured by how saturation fares against it.
fn cost_row(label: String, results: &FunctionResults) -> Vec<Html> {
    let rival = |result: &Combined| match result.cost.cmp(&results.saturation.cost) {
        std::cmp::Ordering::Less => tagged("span class=\"worse\"", format!("{} (loss)", result.cost)),
        std::cmp::Ordering::Equal => text(result.cost),
        std::cmp::Ordering::Greater => tagged("span class=\"better\"", result.cost),
    };
    let rivals = results.orders.iter().map(|ordered| &ordered.result).chain(&results.reference).map(rival);
    [text(label), text(results.input.cost), text(results.saturation.cost)].into_iter().chain(rivals).collect()
}

fn results_side_by_side(results: &FunctionResults) -> Html {
    let mut shown = vec![captioned("input", &results.input), captioned("saturation", &results.saturation)];
    let differing = results.orders.iter().filter(|ordered| ordered.result.cost != results.saturation.cost);
    shown.extend(differing.map(|ordered| captioned(&format!("worklist model, {}", ordered.order), &ordered.result)));
    shown.extend(results.reference.iter().map(|result| captioned("reference", result)));
    for (whose, listing) in [("our", &results.assembly), ("the reference's", &results.reference_assembly)] {
        shown.extend(
            listing.iter().map(|code| (format!("{whose} assembly: {} instructions", code.instructions), &*code.text)),
        );
    }
    listings(shown)
}

impl Explanation {
    /// One page for these functions: before and after, the steps, and each e-graph round by round.
    pub fn html(explanations: &[Explanation]) -> String {
        page("How it folds", explanations.iter().map(Explanation::section))
    }

    /// The last e-graph of each derivation, with the chosen term filled in, as one Graphviz graph each.
    pub fn dot(&self) -> String {
        self.told().iter().filter_map(|derivation| Some(derivation.rounds.last()?.dot(&self.function))).collect()
    }

    fn section(&self) -> Html {
        let orders: Vec<String> = self.orders.iter().map(|(order, cost)| format!("{order} {cost}")).collect();
        let head = [
            tagged("h2", names::shown(&self.function)),
            listings([captioned("before", &self.input), captioned("after", &self.result)]),
            tagged(
                "p class=\"note\"",
                format!("Cost in a model of a worklist combiner, not in LLVM: {}.", orders.join(", ")),
            ),
            self.goal.iter().map(|goal| tagged("pre", goal)).collect(),
        ];
        element("section", head.into_iter().chain(self.told().iter().take(MAX_ROWS).zip(1..).map(derivation)))
    }
}

fn derivation((derivation, number): (&Derivation, usize)) -> Html {
    let step = |(step, before): (&DerivationStep, &str)| {
        let sides =
            [("from", before), ("to", &step.after)].map(|(side, form)| (side.to_owned(), super::text::body(form)));
        element(
            "li",
            [tagged(if step.change > 0 || step.is_lacking { "b class=\"worse\"" } else { "b" }, step), listings(sides)],
        )
    };
    let round =
        |(round, diagram)| picture(if round == 0 { "as loaded".to_owned() } else { format!("round {round}") }, diagram);
    let rounds =
        Some(derivation.rounds.iter().enumerate().map(round).collect()).filter(|_| !derivation.rounds.is_empty());
    let summary =
        "The e-graph by round, under the rules that are needed. A dashed box is a class, and the chosen term is gold.";
    let steps = element("ol", derivation.steps.iter().zip(derivation.forms()).map(step));
    [tagged("h3", format!("Rewrite {number}")), steps]
        .into_iter()
        .chain(rounds.map(|rounds| folded(summary, number == 1, rounds)))
        .collect()
}

impl Interactions {
    /// One page: the graph, each cycle with its input, and each relation with its witness.
    pub fn html(&self) -> String {
        let legend = "Red: undoes. Green: enables. Dashed: pre-empts. Gold: part of a cycle. \
                      A large graph shows only undoing and cycles.";
        let cycles = self.cycles.iter().map(|cycle| folded(cycle, self.cycles.len() <= 3, tagged("pre", &cycle.input)));
        let relations =
            self.interactions.iter().take(MAX_ROWS).map(|found| folded(found, false, tagged("pre", &found.witness)));
        let content = [
            picture(legend, &self.diagram()),
            tagged("h2", format!("Cycles on which the worklist model loops: {}", self.cycles.len())),
            cycles.collect(),
            tagged("h2", format!("{} of {} relations", relations.len(), self.interactions.len())),
            relations.collect(),
        ];
        page("How the rules interact", content)
    }

    /// The graph of the page, for Graphviz.
    pub fn dot(&self) -> String {
        self.diagram().dot("interactions")
    }

    fn diagram(&self) -> Diagram {
        let mut edges: Vec<(&str, &str, Relation)> =
            self.interactions.iter().map(|found| (&*found.rule, &*found.other, found.relation)).collect();
        if ends(&edges).len() > MAX_DRAWN_RULES {
            edges.retain(|edge| edge.2 == Relation::Undoes);
        }
        for rules in self.cycles.iter().map(|cycle| &cycle.rules) {
            for (rule, next) in rules.iter().zip(rules.iter().cycle().skip(1)) {
                let is_drawn =
                    edges.iter().any(|edge| (edge.0, edge.1) == (rule, next) && edge.2 != Relation::Preempts);
                edges.extend((!is_drawn).then_some((&**rule, &**next, Relation::Enables)));
            }
        }
        let names = ends(&edges);
        let cell = |name: &&str| {
            vec![Cell {
                label: name.to_string(),
                is_marked: self.cycles.iter().any(|cycle| cycle.rules.iter().any(|rule| rule == name)),
            }]
        };
        let place = |name: &str| names.partition_point(|&known| known < name);
        let arrow = |&(rule, other, relation): &(&str, &str, Relation)| Arrow {
            from: (place(rule), 0),
            to: place(other),
            label: relation.verb(),
            is_marked: false,
        };
        Diagram { groups: names.iter().map(cell).collect(), arrows: edges.iter().map(arrow).collect() }
    }
}

/// Sorted, and each once.
fn ends<'a>(edges: &[(&'a str, &'a str, Relation)]) -> Vec<&'a str> {
    std::collections::BTreeSet::from_iter(edges.iter().flat_map(|edge| [edge.0, edge.1])).into_iter().collect()
}
