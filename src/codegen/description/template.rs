//! The assembly text of an instruction, with holes for its operands.

use super::Formula;
use super::syntax::{Item, Parsed, items};

/// Lines are divided by `\n\t`.
pub type Template = Vec<Segment>;

#[derive(Clone, Debug)]
pub enum Segment {
    Text(String),
    /// The label that a branch goes to.
    Target,
    Operand(usize, Modifier),
    Number(Formula, Modifier),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    None,
    View(usize),
    Table(usize),
    /// The label of a constant in memory, repeated to fill at least this many bytes.
    Pool(usize),
    Hex,
    /// The bits of a float, in decimal.
    Float,
    /// The register that an `incoming` offset counts from.
    Base,
}

/// Reads the holes of a template.
pub trait Holes {
    fn operand(&self, name: &str, modifier: &str) -> Result<Segment, String>;
    fn number(&self, formula: &Item, modifier: &str) -> Result<Segment, String>;
}

pub fn parse(item: &Item, holes: &impl Holes) -> Parsed<Template> {
    let lines: Vec<&str> = item.spelling()?.split([';', '\n']).map(str::trim).filter(|line| !line.is_empty()).collect();
    let joined = lines.join("\n\t");
    let (mut rest, mut template) = (joined.as_str(), Vec::new());
    while let Some((text, after)) = rest.split_once('{') {
        template.push(Segment::Text(text.to_owned()));
        if let Some(after) = after.strip_prefix('{') {
            template.push(Segment::Text("{".into()));
            rest = after;
            continue;
        }
        let Some((hole, after)) = after.split_once('}') else { return item.fault("a `{` is never closed") };
        template.push(parse_hole(hole, holes).or_else(|message| item.fault(format!("in `{{{hole}}}`: {message}")))?);
        rest = after;
    }
    template.push(Segment::Text(rest.to_owned()));
    template.retain(|segment| !matches!(segment, Segment::Text(text) if text.is_empty()));
    Ok(template)
}

fn parse_hole(hole: &str, holes: &impl Holes) -> Result<Segment, String> {
    let (value, modifier) = hole.rsplit_once(':').unwrap_or((hole, ""));
    if hole == "target" {
        return Ok(Segment::Target);
    }
    if !value.starts_with('(') {
        return holes.operand(value, modifier);
    }
    match &items(value).map_err(|fault| fault.message)?[..] {
        [formula] => holes.number(formula, modifier),
        _ => Err("expected one formula".into()),
    }
}

/// How many machine instructions a template holds. Labels and directives are none.
pub fn line_count(template: &Template) -> usize {
    let text: String = template.iter().map(|it| if let Segment::Text(text) = it { text } else { "x" }).collect();
    text.split("\n\t").filter(|line| !line.is_empty() && !line.ends_with(':') && !line.starts_with('.')).count()
}
