//! The HTML around the pictures.

use std::fmt::Write;

use super::markup::{Svg, Text, shortened};

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;color:#222;background:#fff;max-width:62em;margin:2em auto;padding:0 1em}\
h2{margin-top:2em;border-bottom:1px solid #ddd}figure{margin:1.2em 0;break-inside:avoid}svg{max-width:100%;height:auto;display:block}\
figcaption{overflow-wrap:anywhere;margin-bottom:.4em}button{font-size:11px;margin-left:.6em}div{overflow-x:auto}table{border-collapse:collapse;font-size:13px}\
td,th{padding:.2em .7em;text-align:left;border-bottom:1px solid #ddd}@media print{button{display:none}}";

const SAVE: &str = "document.querySelectorAll('figure').forEach((figure,i)=>figure.querySelector('button').onclick=()=>{\
const link=document.createElement('a'),text=new XMLSerializer().serializeToString(figure.querySelector('svg'));\
link.href=URL.createObjectURL(new Blob([text],{type:'image/svg+xml'}));link.download=`figure${i+1}.svg`;link.click()})";

/// A longer caption or cell is cut short.
const LONGEST_TEXT: usize = 400;

/// A part of a page. All that it is given is shown as text.
#[derive(Default)]
pub(super) struct Page(String);

impl Page {
    fn element(&mut self, name: &str, text: &str) {
        write!(self.0, "<{name}>{}</{name}>", Text(text)).expect("a string takes any text");
    }

    pub(super) fn heading(&mut self, text: &str) {
        self.element("h2", text);
    }

    pub(super) fn paragraph(&mut self, text: &str) {
        self.element("p", text);
    }

    pub(super) fn figure(&mut self, caption: &str, picture: &Svg) {
        let caption = shortened(caption, LONGEST_TEXT);
        writeln!(
            self.0,
            "<figure><figcaption>{}<button>Save as SVG</button></figcaption>{picture}</figure>",
            Text(&caption)
        )
        .expect("a string takes any text");
    }

    pub(super) fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        self.0 += "<div><table><tr>";
        header.iter().for_each(|name| self.element("th", name));
        for row in rows {
            self.0 += "\n<tr>";
            row.iter().for_each(|cell| self.element("td", &shortened(cell, LONGEST_TEXT)));
        }
        self.0 += "</table></div>\n";
    }

    /// Says that only `shown` of `all` such `things` are there, if that is so.
    pub(super) fn left_out(&mut self, shown: usize, all: usize, things: &str, which: &str) {
        if shown < all {
            self.paragraph(&format!(
                "Of {all} {things}, {} are left out. Those shown are {which}.",
                all - shown
            ));
        }
    }

    pub(super) fn append(&mut self, other: &Self) {
        self.0 += &other.0;
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.len()
    }

    /// The whole file.
    pub(super) fn finish(self, title: &str) -> String {
        let (title, body, version) = (Text(title), self.0, env!("CARGO_PKG_VERSION"));
        format!(
            "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
            <title>{title}</title><style>{STYLE}</style>\n<h1>{title}</h1>{body}<hr><p>protlens {version}</p><script>{SAVE}</script></html>\n"
        )
    }
}
