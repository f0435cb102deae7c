//! Joins accesses of neighbouring words, which the lanes of a vector are selected as, into wide ones.

use super::kernel::{Access, Bank, Direction, Home, Kernel, Part, Span, Step};
use crate::hash::Map;

const WORD: i64 = 4;
/// The most words that one access moves.
const WIDEST: usize = 4;

/// Accesses with their places among the steps, by ascending address.
type Group = Vec<(usize, Access)>;

fn words(group: &Group) -> usize {
    group.iter().map(|(_, access)| access.data.words).sum()
}

/// Adds an access to the last group if it goes on where that ends, and else starts a group.
fn append(groups: &mut Vec<Group>, place: usize, access: Access) {
    let goes_on = |group: &&mut Group| {
        let (first, words) = (&group[0].1, words(group));
        (first.direction, &first.address) == (access.direction, &access.address)
            && first.part_of_word.is_none()
            && access.part_of_word.is_none()
            && first.offset + WORD * words as i64 == access.offset
            && words + access.data.words <= WIDEST
    };
    match groups.last_mut().filter(goes_on) {
        Some(group) => group.push((place, access)),
        None => groups.push(vec![(place, access)]),
    }
}

/// Loads change order freely between two stores. Nothing passes a store, or is passed by one.
fn groups(steps: &[Step]) -> Vec<Group> {
    let access = |(place, step): (usize, &Step)| {
        if let Step::Access(access) = step { Some((place, access.clone())) } else { None }
    };
    let mut accesses: Vec<(usize, Access)> = steps.iter().enumerate().filter_map(access).collect();
    let mut all = Vec::new();
    for run in accesses.chunk_by_mut(|a, b| a.1.direction == b.1.direction) {
        if run[0].1.direction == Direction::Load {
            run.sort_by_key(|(_, access)| {
                (access.address.iter().map(|span| span.value).collect::<Vec<_>>(), access.offset)
            });
        }
        run.iter().for_each(|(place, access)| append(&mut all, *place, access.clone()));
    }
    all
}

fn copy(to: Span, from: Span) -> impl Iterator<Item = Step> {
    (0..from.words).map(move |index| {
        let [to, from] = [to, from].map(|span| Part::Registers(Span { first: span.first + index, words: 1, ..span }));
        Step::Compute(vec![Part::Text("v_mov_b32 ".into()), to, Part::Text(", ".into()), from])
    })
}

/// Consecutive registers for the data of a group, and the copies of what must also be somewhere else.
fn gather(kernel: &mut Kernel, group: &Group) -> (Span, Vec<Step>) {
    let spans: Vec<Span> = group.iter().map(|(_, access)| kernel.outermost(access.data)).collect();
    if spans.windows(2).all(|pair| pair[0].value == pair[1].value && pair[0].first + pair[0].words == pair[1].first) {
        return (Span { words: words(group), ..spans[0] }, Vec::new());
    }
    let (whole, mut copies, mut first) = (kernel.new_value(Bank::Vector, words(group), Home::Anywhere), Vec::new(), 0);
    for span in spans {
        let value = &mut kernel.values[span.value];
        if value.home == Home::Anywhere && value.words == span.words {
            value.home = Home::Within(whole.value, first);
        } else {
            copies.extend(copy(Span { first, ..whole }, span));
        }
        first += span.words;
    }
    (whole, copies)
}

/// A wide load goes where the first of its parts was, and a wide store where the last was.
pub fn merge(kernel: &mut Kernel) {
    let mut replacements: Map<usize, Vec<Step>> = Map::default();
    for group in groups(&kernel.steps) {
        let (data, mut steps) = gather(kernel, &group);
        let (places, first) = (group.iter().map(|(place, _)| *place), &group[0].1);
        steps.push(Step::Access(Access { data, ..first.clone() }));
        replacements
            .extend(if first.direction == Direction::Store { places.max() } else { places.min() }.zip(Some(steps)));
    }
    let replaced = |(place, step): (usize, Step)| match step {
        Step::Access(_) => replacements.remove(&place).unwrap_or_default(),
        other => vec![other],
    };
    kernel.steps = std::mem::take(&mut kernel.steps).into_iter().enumerate().flat_map(replaced).collect();
}
