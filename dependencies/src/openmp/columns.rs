//! Keeps a preprocessed line true to its source, so that debug info leads to the right variable.

use std::borrow::Cow;

use similar::{Algorithm, DiffTag, capture_diff_slices};

const BRACKETS: &[u8] = b"()[]{},;";
/// A longer line is a table or a large macro, and not worth comparing.
const MOST_PIECES: usize = 400;

/// The runs of a line between which it can be broken, each with its offset.
fn pieces(line: &[u8]) -> Vec<(usize, &[u8])> {
    let (mut pieces, mut at) = (Vec::new(), 0);
    while at < line.len() {
        let start = at;
        while let Some(&byte) =
            line.get(at).filter(|byte| !byte.is_ascii_whitespace() && !BRACKETS.contains(byte))
        {
            let word = line[start..at]
                .rsplit(|byte| !byte.is_ascii_alphanumeric() && !b"_.'".contains(byte))
                .next();
            let is_in_number = word.and_then(<[u8]>::first).is_some_and(u8::is_ascii_digit);
            at += 1;
            if byte == b'"' || byte == b'\'' && !is_in_number {
                while line.get(at).is_some_and(|&inner| inner != byte) {
                    at += if line[at] == b'\\' { 2 } else { 1 };
                }
                at = line.len().min(at + 1);
            }
        }
        at = at.max(start + 1);
        if !line[start].is_ascii_whitespace() {
            pieces.push((start, &line[start..at]));
        }
    }
    pieces
}

/// `line` with each piece in the column that it has in `original`, and a macro's expansion in the
/// macro's. Where there is no room, the line goes on after a marker that keeps its `number`.
pub fn realigned(line: &[u8], original: &[u8], number: u32) -> Vec<u8> {
    let (new, old) = (pieces(line), pieces(original));
    if new.len().max(old.len()) > MOST_PIECES || old.is_empty() {
        return line.to_vec();
    }
    let [new_texts, old_texts] =
        [&new, &old].map(|all| all.iter().map(|(_, text)| *text).collect::<Vec<_>>());
    let (mut text, mut column, mut previous_end) = (Vec::new(), 0, 0);
    for change in capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts) {
        for (index, &(offset, piece)) in new[change.new_range()].iter().enumerate() {
            let counterpart =
                change.old_range().start + if change.tag() == DiffTag::Equal { index } else { 0 };
            let wanted = old[counterpart.min(old.len() - 1)].0;
            if column > 0 && wanted < column + usize::from(offset > previous_end) {
                text.extend(format!("\n# {number}\n").bytes());
                column = 0;
            }
            text.resize(text.len() + wanted - column, b' ');
            text.extend(piece);
            (column, previous_end) = (wanted + piece.len(), offset + piece.len());
        }
    }
    text
}

/// Or the optimiser drops a static that is only scratch space, and its race with it.
pub fn keeping_statics(line: &[u8]) -> Cow<'_, [u8]> {
    let pieces = pieces(line);
    let Some(index) = pieces.iter().position(|(_, piece)| *piece == b"static") else {
        return line.into();
    };
    let is_end = |piece: &[u8]| BRACKETS.contains(&piece[0]) || piece.contains(&b'=');
    let end = pieces[index..].iter().map(|(_, piece)| *piece).find(|piece| {
        is_end(piece)
            || [&b"const"[..], b"constexpr", b"inline"].contains(piece)
            || piece.contains(&b'<')
            || piece.starts_with(b"operator")
    });
    if !end.is_some_and(|piece| {
        matches!(piece, b";" | b"[" | b",")
            || piece.contains(&b'=') && !piece.starts_with(b"operator")
    }) {
        return line.into();
    }
    let (before, after) = line.split_at(pieces[index].0 + "static".len());
    [before, b" __attribute__((__used__))", after].concat().into()
}

#[cfg(test)]
mod tests {
    use super::{keeping_statics, realigned};

    #[test]
    fn pieces_go_back_to_their_columns() {
        let realigned = |line: &str, original: &str| {
            String::from_utf8(realigned(line.as_bytes(), original.as_bytes(), 7)).unwrap()
        };
        assert_eq!(
            realigned("x = f(\"a  (b\");", "x   = /**/ f(\"a  (b\");"),
            "x   =      f(\"a  (b\");"
        );
        assert_eq!(realigned("a[1000] = b;", "a[N] = b;"), "a[1000\n# 7\n   ] = b;");
    }

    #[test]
    fn only_variables_are_kept() {
        let is_kept = |line: &str| keeping_statics(line.as_bytes()).len() > line.len();
        assert!(
            ["static double tmp;", " static int n=0;", "static char buffer[8];"]
                .into_iter()
                .all(is_kept)
        );
        assert!(
            ![
                "static int f(void) {",
                "static const int n = 1;",
                "static int",
                "static T operator==(T, T);"
            ]
            .into_iter()
            .any(is_kept)
        );
    }
}
