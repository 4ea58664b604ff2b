//! What the JSON and CSV reports of every kind share.

use advisor_results::Record;
use anyhow::Result;
use serde::Serialize;

pub const SCHEMA: u32 = 1;

/// The JSON report: the fields that every kind has, then those of `body`.
pub fn json(record: &Record, body: impl Serialize) -> Result<String> {
    #[derive(Serialize)]
    struct Envelope<'a, B> {
        schema: u32,
        kind: &'a str,
        program_exit: Option<i32>,
        warnings: &'a [advisor_results::Warning],
        #[serde(flatten)]
        body: B,
    }
    let envelope = Envelope {
        schema: SCHEMA,
        kind: record.findings.kind(),
        program_exit: record.program_exit,
        warnings: &record.warnings,
        body,
    };
    Ok(serde_json::to_string_pretty(&envelope)? + "\n")
}

/// A CSV table in which a spreadsheet takes no cell for a formula, and a terminal none for a command.
pub fn csv(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header)?;
    for row in rows {
        writer.write_record(row.into_iter().map(|cell| {
            let cell = if cell.contains(is_command) { escaped(&cell) } else { cell };
            // Some spreadsheets skip white space before they look for a formula.
            let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@'])
                && !cell.parse().is_ok_and(f64::is_finite);
            if is_formula { format!("'{cell}") } else { cell }
        }))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn is_command(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
}

fn escaped(cell: &str) -> String {
    let shown = |character: char| match is_command(character) {
        true => character.escape_default().to_string(),
        false => character.to_string(),
    };
    cell.chars().map(shown).collect()
}

/// A table that [`csv`] made, with another character between its cells.
pub fn with_delimiter(table: &[u8], delimiter: u8) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    for row in csv::ReaderBuilder::new().has_headers(false).from_reader(table).byte_records() {
        writer.write_byte_record(&row?)?;
    }
    Ok(writer.into_inner()?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cell_sends_a_terminal_no_command() {
        let table = super::csv(&["name"], [vec!["a\u{1b}[2J\r".to_owned()]]).unwrap();
        assert_eq!(table, "name\na\\u{1b}[2J\\r\n");
    }
}
