//! The list of a source tree's annotations.

use advisor_results::{Annotation, Invocation, Warning};
use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use crate::formats;
use crate::text::{self, BOLD, printable, short_path};

pub struct Report<'a> {
    pub invocation: &'a Invocation,
    pub annotations: &'a [Annotation],
    pub warnings: &'a [Warning],
}

impl Report<'_> {
    pub fn text(&self) -> String {
        let cells = |Annotation { kind, name, file, line }: &Annotation| {
            let place = format!("{}:{line}", short_path(self.invocation, file));
            [kind, name, &place].map(|cell| printable(cell))
        };
        let header = ["Annotation", "Name", "Source"].map(String::from);
        let rows: Vec<_> = [header].into_iter().chain(self.annotations.iter().map(cells)).collect();
        let widths =
            [0, 1].map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
        let line = |row: &[String; 3]| {
            let padded = |column: usize| {
                row[column].clone() + &" ".repeat(widths[column] - row[column].width())
            };
            format!("{}  {}  {}", padded(0), padded(1), row[2])
        };
        let mut table = format!("{BOLD}{}{BOLD:#}\n", line(&rows[0]));
        table.extend(rows[1..].iter().map(|row| line(row) + "\n"));
        if self.annotations.is_empty() {
            table = "No annotations were found; --search-dir names another source tree.\n".into();
        }
        table + &text::warnings(self.invocation, self.warnings)
    }

    pub fn json(&self) -> Result<String> {
        let report = serde_json::json!({
            "schema": formats::SCHEMA,
            "kind": "annotations",
            "program_exit": null,
            "warnings": self.warnings,
            "annotations": self.annotations,
        });
        Ok(serde_json::to_string_pretty(&report)? + "\n")
    }

    pub fn csv(&self) -> Result<String> {
        let cells = |Annotation { kind, name, file, line }: &Annotation| {
            vec![kind.clone(), name.clone(), file.clone(), line.to_string()]
        };
        formats::csv(&["kind", "name", "file", "line"], self.annotations.iter().map(cells))
    }
}
