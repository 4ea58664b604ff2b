//! A line of output as words and numbers.

use std::sync::LazyLock;

use regex::bytes::Regex;

pub(super) fn pattern(text: &str) -> Regex {
    regex::bytes::RegexBuilder::new(text).unicode(false).build().expect("the pattern is valid")
}

/// A number with its unit of time if it has one, a word, or any other mark.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?P<number>-?\d+(?P<fraction>\.\d+)?(?:[eE](?P<exponent>[-+]?\d+))?)(?: ?(?P<unit>(?:milli|micro|nano)?seconds?|m?secs?|[mnu]?s|\xC2\xB5s)\b)?|[A-Za-z_]\w*|\S",
    )
});

pub(super) fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'\n')
}

pub(super) fn tokens(line: &[u8]) -> Vec<&[u8]> {
    TOKEN.find_iter(line).map(|token| token.as_bytes()).collect()
}

pub(super) struct Number {
    pub value: f64,
    /// What its last digit is worth, unless it is written as a whole number.
    pub resolution: Option<f64>,
    pub unit_s: Option<f64>,
}

pub(super) fn number(token: &[u8]) -> Option<Number> {
    let found = TOKEN.captures(token)?;
    let text = |name| found.name(name).map(|part| String::from_utf8_lossy(part.as_bytes()));
    let exponent = text("exponent").and_then(|digits| digits.parse::<i32>().ok());
    let decimals = text("fraction").map(|digits| digits.len() as i32 - 1);
    let unit_s = text("unit").map(|unit| match unit.as_bytes() {
        [b's', ..] => 1.0,
        [b'n', ..] => 1e-9,
        [b'm', b's', ..] | [b'm', b'i', b'l', ..] => 1e-3,
        _ => 1e-6,
    });
    let resolution = decimals
        .or(exponent.map(|_| 0))
        .map(|decimals| 10f64.powi(exponent.unwrap_or(0).saturating_sub(decimals)));
    Some(Number { value: text("number")?.parse().ok()?, resolution, unit_s })
}

/// Its tokens, with every number the same.
pub(super) fn shape(line: &[u8]) -> Vec<&[u8]> {
    let is_number = |token: &[u8]| {
        token.strip_prefix(b"-").unwrap_or(token).first().is_some_and(u8::is_ascii_digit)
    };
    tokens(line).into_iter().map(|token| if is_number(token) { b"0" } else { token }).collect()
}
