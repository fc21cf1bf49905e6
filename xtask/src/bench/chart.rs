//! A picture of the speeds that one run has measured: a bar for each program, to the right where Ibrik is faster.

use std::path::Path;

use anyhow::{Result, ensure};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const PANEL_WIDTH: u32 = 440;
const COLUMNS: usize = 2;
const ROW_HEIGHT: u32 = 17;
/// The heading, the axis and the margins of a panel.
const TRIM_HEIGHT: u32 = 76;
const FONT: (&str, u32) = ("sans-serif", 14);
const FASTER: RGBColor = RGBColor(0x2b, 0x6c, 0xb0);
const SLOWER: RGBColor = RGBColor(0xc0, 0x56, 0x21);

/// Ibrik's speed on each program of a suite, where the peer's is 1.
pub struct Table {
    pub suite: String,
    pub peer: &'static str,
    pub speeds: Vec<(String, f64)>,
}

pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

/// Writes an SVG file. All panels have one logarithmic scale.
pub fn draw(tables: &[Table], path: &Path) -> Result<()> {
    ensure!(!tables.is_empty(), "only kernels and jobs can be drawn, and none was measured");
    let height =
        |row: &[Table]| row.iter().map(|table| table.speeds.len() as u32).max().unwrap_or(0) * ROW_HEIGHT + TRIM_HEIGHT;
    let size = (PANEL_WIDTH * tables.len().min(COLUMNS) as u32, tables.chunks(COLUMNS).map(height).sum());
    let picture = SVGBackend::new(path, size).into_drawing_area();
    picture.fill(&WHITE)?;
    let doublings = || tables.iter().flat_map(|table| &table.speeds).map(|row| row.1.log2());
    let range = doublings().fold(-1.0, f64::min) - 0.7..doublings().fold(1.0, f64::max) + 0.7;

    let mut top = 0;
    for row in tables.chunks(COLUMNS) {
        for (column, table) in (0..).zip(row) {
            let size = (PANEL_WIDTH, height(std::slice::from_ref(table)));
            let (panel, count) = (picture.clone().shrink((column * PANEL_WIDTH, top), size), table.speeds.len());
            let mean = geometric_mean(table.speeds.iter().map(|row| row.1));
            let mut chart = ChartBuilder::on(&panel)
                .caption(format!("{}: {mean:.2} × {}", table.suite, table.peer), (FONT.0, 17))
                .margin(12)
                .x_label_area_size(24)
                .y_label_area_size(110)
                .build_cartesian_2d(range.clone(), count as f64 - 0.5..-0.5)?;
            chart
                .configure_mesh()
                .disable_y_mesh()
                .max_light_lines(0)
                .label_style(FONT)
                .x_labels(range.end.ceil() as usize + 4)
                .x_label_formatter(&|doublings| format!("{}×", doublings.exp2()))
                .y_labels(count + 1)
                .y_label_formatter(&|&line| {
                    table.speeds.get(line as usize).map(|row| row.0.clone()).unwrap_or_default()
                })
                .draw()?;
            for (line, (_, speed)) in table.speeds.iter().enumerate() {
                let (line, end) = (line as f64, speed.log2());
                let (colour, side, gap) = if end < 0.0 { (SLOWER, HPos::Right, -4) } else { (FASTER, HPos::Left, 4) };
                let style = TextStyle::from(FONT.into_font()).pos(Pos::new(side, VPos::Center));
                chart.draw_series([Rectangle::new([(0.0, line - 0.35), (end, line + 0.35)], colour.filled())])?;
                chart
                    .draw_series([EmptyElement::at((end, line)) + Text::new(format!("{speed:.2}"), (gap, 0), style)])?;
            }
        }
        top += height(row);
    }
    Ok(picture.present()?)
}
