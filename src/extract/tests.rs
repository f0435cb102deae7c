//! Both searches against brute force, on small random problems with cycles.

use super::{Extractor, Problem};

fn random_problem(random: &mut fastrand::Rng) -> Problem {
    let class_count = random.usize(2..8);
    let roots = (0..random.usize(1..3)).map(|_| random.usize(..class_count)).collect();
    let mut problem = Problem { class_count, choices: Vec::new(), roots };
    for class in (0..class_count).chain(0..class_count).chain(0..class_count / 2) {
        let children: Vec<usize> = (0..random.usize(..3)).map(|_| random.usize(..class_count)).collect();
        problem.add(class, f64::from(random.u32(..12)) / 2.0, children);
    }
    problem
}

/// `None` if the picks have a cycle under some root.
fn cost_of(problem: &Problem, picks: &[usize]) -> Option<f64> {
    let order = problem.needed(picks);
    let comes_after_children = |(place, &class): (usize, &usize)| {
        problem.choices[picks[class]].children.iter().all(|child| order[..place].contains(child))
    };
    order
        .iter()
        .enumerate()
        .all(comes_after_children)
        .then(|| order.iter().map(|&class| problem.choices[picks[class]].cost).sum())
}

fn brute_force(problem: &Problem, picks: &mut Vec<usize>) -> Option<f64> {
    let class = picks.len();
    if class == problem.class_count {
        return cost_of(problem, picks);
    }
    let with_pick = |pick: usize| {
        picks.truncate(class);
        picks.push(pick);
        brute_force(problem, picks)
    };
    (0..problem.choices.len())
        .filter(|&pick| problem.choices[pick].class == class)
        .filter_map(with_pick)
        .reduce(f64::min)
}

#[test]
fn the_exact_search_finds_what_brute_force_does() {
    let (mut random, mut beaten_local_optima) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let problem = random_problem(&mut random);
        let least = brute_force(&problem, &mut Vec::new());
        let Some(extractor) = Extractor::new(&problem) else {
            assert_eq!(least, None, "{problem:?}");
            continue;
        };
        let local = extractor.local_optimum();
        let mut best = local.clone();
        let is_optimal = extractor.search(local.cost, usize::MAX, |found| {
            best.clone_from(found);
            found.cost
        });
        assert_eq!(cost_of(&problem, &local.picks), Some(local.cost), "{problem:?}");
        assert_eq!((cost_of(&problem, &best.picks), Some(best.cost), is_optimal), (least, least, true), "{problem:?}");
        if best.cost < local.cost {
            beaten_local_optima += 1;
            assert!(!extractor.search(local.cost, 0, |found| found.cost), "a search without steps proves nothing");
        }
    }
    assert!(beaten_local_optima > 0);
}
