//! A directed graph of boxes, as SVG and as DOT. A box is a row of cells, and an arrow runs from a cell to a box.

use std::ops::Range;

use html_escape::encode_safe as escape;

/// In pixels, for a 13-pixel monospaced font.
const CHARACTER: usize = 8;
const PADDING: usize = 4;
const CELL_HEIGHT: usize = 22;
const ROW_HEIGHT: usize = 72;
const GAP: usize = 28;
/// Parts that are not connected stand side by side up to this width.
const PAGE_WIDTH: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Diagram {
    pub groups: Vec<Vec<Cell>>,
    pub arrows: Vec<Arrow>,
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub label: String,
    pub is_marked: bool,
}

#[derive(Clone, Debug)]
pub struct Arrow {
    /// A group, and a cell of it.
    pub from: (usize, usize),
    pub to: usize,
    pub label: &'static str,
    pub is_marked: bool,
}

impl Cell {
    fn width(&self) -> usize {
        (self.label.chars().count() + 1) * CHARACTER + 2 * PADDING
    }
}

fn class(is_marked: bool) -> &'static str {
    if is_marked { " marked" } else { "" }
}

impl Diagram {
    fn width(&self, group: usize, cells: Range<usize>) -> usize {
        self.groups[group].iter().take(cells.end).skip(cells.start).map(Cell::width).sum::<usize>() + PADDING
    }

    /// Each group's level: below all that point to it, apart from arrows that close a cycle.
    fn levels(&self) -> Vec<usize> {
        let targets =
            |group: usize| self.arrows.iter().filter(move |arrow| arrow.from.0 == group).map(|arrow| arrow.to);
        let (mut order, mut seen) = (Vec::new(), vec![false; self.groups.len()]);
        let mut pending: Vec<(usize, bool)> = (0..self.groups.len()).rev().map(|group| (group, false)).collect();
        pending.sort_by_key(|&(group, _)| self.arrows.iter().all(|arrow| arrow.to != group));
        while let Some((group, is_finished)) = pending.pop() {
            if is_finished {
                order.push(group);
            } else if !std::mem::replace(&mut seen[group], true) {
                pending.push((group, true));
                pending.extend(targets(group).map(|target| (target, false)));
            }
        }
        let mut levels = vec![0; self.groups.len()];
        while let Some(group) = order.pop() {
            targets(group)
                .filter(|target| order.contains(target))
                .for_each(|target| levels[target] = levels[target].max(levels[group] + 1));
        }
        levels
    }

    /// The connected parts, each as rows of groups.
    fn parts(&self) -> Vec<Vec<Vec<usize>>> {
        let mut part_of: Vec<usize> = (0..self.groups.len()).collect();
        for arrow in &self.arrows {
            let (old, new) = (part_of[arrow.to], part_of[arrow.from.0]);
            part_of.iter_mut().filter(|part| **part == old).for_each(|part| *part = new);
        }
        let (levels, mut groups) = (self.levels(), (0..self.groups.len()).collect::<Vec<_>>());
        groups.sort_by_key(|&group| (part_of[group], levels[group]));
        let rows = |part: &[usize]| part.chunk_by(|&a, &b| levels[a] == levels[b]).map(<[usize]>::to_vec).collect();
        groups.chunk_by(|&a, &b| part_of[a] == part_of[b]).map(rows).collect()
    }

    /// The top left corner of each group, and the size of the whole.
    fn layout(&self) -> (Vec<(usize, usize)>, (usize, usize)) {
        let span = |group: usize| self.width(group, 0..usize::MAX) + PADDING + GAP;
        let row_width = |row: &Vec<usize>| row.iter().map(|&group| span(group)).sum::<usize>();
        let (mut corners, mut size, mut left, mut top) = (vec![(0, 0); self.groups.len()], (0, 0), GAP, GAP);
        for rows in self.parts() {
            let width = rows.iter().map(row_width).max().unwrap_or(0);
            if left > GAP && left + width > PAGE_WIDTH {
                (left, top) = (GAP, size.1 + GAP);
            }
            for (level, row) in rows.iter().enumerate() {
                let mut x = left + (width - row_width(row)) / 2;
                for &group in row {
                    corners[group] = (x, top + level * ROW_HEIGHT);
                    x += span(group);
                }
            }
            left += width;
            size = (size.0.max(left), size.1.max(top + rows.len() * ROW_HEIGHT - GAP));
        }
        (corners, size)
    }

    /// For a page with our style sheet.
    pub fn svg(&self) -> String {
        let (corners, (width, height)) = self.layout();
        let mut svg =
            format!("<svg role=\"img\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" height=\"{height}\">");
        svg.extend(self.arrows.iter().map(|arrow| self.arrow_svg(arrow, &corners)));
        for (group, &(x, y)) in corners.iter().enumerate() {
            let (width, height) = (self.width(group, 0..usize::MAX), CELL_HEIGHT + 2 * PADDING);
            svg += &rectangle("group", (x, y), width, height);
            for (index, cell) in self.groups[group].iter().enumerate() {
                let (x, y, width) = (x + self.width(group, 0..index), y + PADDING, cell.width() - PADDING);
                let (marked, label) = (class(cell.is_marked), escape(&cell.label));
                svg += &rectangle(&format!("cell{marked}"), (x, y), width, CELL_HEIGHT);
                svg += &format!("<text x=\"{}\" y=\"{}\">{label}</text>", x + width / 2, y + CELL_HEIGHT - 7);
            }
        }
        svg + "</svg>"
    }

    /// An arrow that goes up runs from top to bottom, and to the side of one that comes down. One that returns
    /// to its own box swerves round it.
    fn arrow_svg(
        &self,
        &Arrow { from: (group, cell), to, label, is_marked }: &Arrow,
        corners: &[(usize, usize)],
    ) -> String {
        let (box_height, goes_down) = ((CELL_HEIGHT + 2 * PADDING) as isize, corners[to].1 > corners[group].1);
        let (direction, aside) = if goes_down { (1, 0) } else { (-1, 14) };
        let x1 =
            (corners[group].0 + self.width(group, 0..cell) + self.groups[group][cell].width() / 2) as isize + aside;
        let x2 = (corners[to].0 + self.width(to, 0..usize::MAX) / 2) as isize + aside;
        let y1 = corners[group].1 as isize + if goes_down { box_height } else { 0 };
        let y2 = corners[to].1 as isize + if goes_down { 0 } else { box_height };
        let swerve = if to == group { self.width(to, 0..usize::MAX) as isize * 3 / 4 } else { 0 };
        let (bend, base, marked) = (24 * direction, y2 - 7 * direction, class(is_marked));
        format!(
            "<g class=\"arrow {label}{marked}\"><title>{label}</title><path d=\"M{x1} {y1}C{} {} {} {} {x2} {base}\"/>\
             <polygon points=\"{x2},{y2} {},{base} {},{base}\"/></g>",
            x1 + swerve,
            y1 + bend,
            x2 + swerve,
            base - bend,
            x2 - 4,
            x2 + 4,
        )
    }

    /// For Graphviz.
    pub fn dot(&self, name: &str) -> String {
        let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        let mut dot = format!("digraph {} {{\n  compound=true\n  node [shape=box fontname=monospace]\n", quoted(name));
        for (group, cells) in self.groups.iter().enumerate() {
            dot += &format!("  subgraph cluster_{group} {{\n    style=dotted\n");
            for (index, cell) in cells.iter().enumerate() {
                let style = if cell.is_marked { " style=filled fillcolor=gold" } else { "" };
                dot += &format!("    n{group}_{index} [label={}{style}]\n", quoted(&cell.label));
            }
            dot += "  }\n";
        }
        for &Arrow { from: (group, cell), to, label, is_marked } in &self.arrows {
            let head = if to == group { String::new() } else { format!(" lhead=cluster_{to}") };
            dot += &format!(
                "  n{group}_{cell} -> n{to}_0 [label=\"{label}\" penwidth={}{head}]\n",
                1 + u8::from(is_marked)
            );
        }
        dot + "}\n"
    }
}

fn rectangle(class: &str, (x, y): (usize, usize), width: usize, height: usize) -> String {
    format!("<rect class=\"{class}\" x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"5\"/>")
}
