//! Draws screens of `demo` as SVG.

use std::fmt::Write;

use vt100::{Cell, Color, Screen};

use crate::support::pty::Pty;
use crate::support::stage::{BINARY, Stage};

const CELL: (usize, usize) = (9, 18);
const MARGIN: usize = 10;

fn hex(colour: Color) -> String {
    match colour {
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
        _ => "none".to_owned(),
    }
}

/// The ink, the paper, and the text's other attributes.
fn look(cell: &Cell) -> (String, String, String) {
    let (ink, paper) = if cell.inverse() { (cell.bgcolor(), cell.fgcolor()) } else { (cell.fgcolor(), cell.bgcolor()) };
    let more = [
        (cell.bold(), r#" font-weight="bold""#),
        (cell.dim(), r#" opacity=".6""#),
        (cell.italic(), r#" font-style="italic""#),
    ];
    (hex(ink), hex(paper), more.iter().filter(|(is_set, _)| *is_set).map(|(_, attribute)| *attribute).collect())
}

fn svg(screen: &Screen) -> String {
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let (width, height) = (usize::from(columns) * CELL.0 + 2 * MARGIN, usize::from(rows) * CELL.1 + 2 * MARGIN);
    let background = hex(screen.cell(rows - 1, columns - 1).unwrap().bgcolor());
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="15">
<rect width="100%" height="100%" rx="8" fill="{background}"/>
"#
    );
    for row in 0..rows {
        let cells: Vec<&Cell> = (0..columns).map(|column| screen.cell(row, column).unwrap()).collect();
        let (mut x, y) = (MARGIN, MARGIN + usize::from(row) * CELL.1);
        // Each word has its own place, and so has each symbol, which a font may draw at another width.
        let is_plain = |cell: &Cell| cell.contents().bytes().all(|byte| byte.is_ascii_graphic()) && cell.has_contents();
        for run in cells.chunk_by(|one, next| {
            look(one) == look(next) && (one.contents() == next.contents() || (is_plain(one) && is_plain(next)))
        }) {
            let ((ink, paper, more), length) = (look(run[0]), run.len() * CELL.0);
            let text =
                run.iter().map(|cell| cell.contents()).collect::<String>().replace('&', "&amp;").replace('<', "&lt;");
            if paper != background {
                write!(svg, r#"<rect x="{x}" y="{y}" width="{length}" height="{}" fill="{paper}"/>"#, CELL.1).unwrap();
            }
            if !text.trim().is_empty() {
                write!(svg, r#"<text x="{x}" y="{}" textLength="{length}" fill="{ink}"{more}>{text}</text>"#, y + 14)
                    .unwrap();
            }
            x += length;
        }
        svg.push('\n');
    }
    svg + "</svg>\n"
}

fn save(panel: &Pty, name: &str) {
    // The rest of the frame may still be on its way.
    std::thread::sleep(std::time::Duration::from_millis(300));
    std::fs::create_dir_all("assets/screenshots").unwrap();
    std::fs::write(format!("assets/screenshots/{name}.svg"), panel.inspect(svg)).unwrap();
}

#[test]
fn draw() {
    let stage = Stage::bare();
    let mut panel = Pty::spawn(&stage.command(BINARY, &["demo", "--theme", "catppuccin"]), 132, 40);
    panel.see("2 running").press("1").see("The check fails").pause().press("C").pause().press("\r");
    save(panel.see("attempt < 2"), "wide");
    // crossterm can hold back a key that comes together with a resize.
    panel.resize(64, 40);
    std::thread::sleep(std::time::Duration::from_millis(300));
    save(panel.press("1").see("The check fails").see("[n] "), "overview");
}
