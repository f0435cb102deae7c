//! Pieces of a page. Text becomes [`Html`] only by being escaped, so names from the input stay text.

use std::fmt::Display;

#[derive(Default)]
pub struct Html(String);

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(pieces: I) -> Html {
        Html(pieces.into_iter().map(|piece| piece.0).collect())
    }
}

pub fn text(text: impl Display) -> Html {
    Html(html_escape::encode_safe(&text.to_string()).into_owned())
}

/// `opening` is a tag's name, and then any attributes.
pub fn element(opening: &'static str, content: impl IntoIterator<Item = Html>) -> Html {
    let name = opening.split(' ').next().unwrap_or(opening);
    Html(format!("<{opening}>{}</{name}>\n", Html::from_iter(content).0))
}

/// An element that holds only text.
pub fn tagged(opening: &'static str, content: impl Display) -> Html {
    element(opening, [text(content)])
}

pub fn table(heads: impl IntoIterator<Item = impl Display>, rows: impl IntoIterator<Item = Vec<Html>>) -> Html {
    let head = element("tr", heads.into_iter().map(|head| tagged("th", head)));
    let row = |cells: Vec<Html>| element("tr", cells.into_iter().map(|cell| element("td", [cell])));
    element("figure", [element("table", [head].into_iter().chain(rows.into_iter().map(row)))])
}

/// Captioned listings, side by side.
pub fn listings<'a>(listings: impl IntoIterator<Item = (String, &'a str)>) -> Html {
    let figure = |(caption, code)| element("figure", [tagged("figcaption", caption), tagged("pre", code)]);
    element("div class=\"columns\"", listings.into_iter().map(figure))
}

pub fn folded(summary: impl Display, is_open: bool, content: Html) -> Html {
    element(if is_open { "details open" } else { "details" }, [tagged("summary", summary), content])
}

pub fn picture(caption: impl Display, diagram: &super::Diagram) -> Html {
    element("figure", [tagged("figcaption", caption), Html(diagram.svg())])
}

/// One bar, split in proportion.
pub fn bar(parts: [(&'static str, usize); 3]) -> Html {
    let part = |(class, count)| {
        Html(format!("<span class=\"{class}\" title=\"{count} {class}\" style=\"flex:{count}\"></span>"))
    };
    element("div class=\"bar\"", parts.map(part))
}

/// A whole page, which needs no other file and runs no script.
pub fn page(title: &str, content: impl IntoIterator<Item = Html>) -> String {
    let (style, body) = (
        include_str!("style.css"),
        element("div class=\"eggcombine\"", [tagged("h1", title)].into_iter().chain(content)),
    );
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n{}<style>\n{style}</style>\n{}</html>\n",
        tagged("title", title).0,
        body.0
    )
}
