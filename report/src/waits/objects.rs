//! The table of objects, and the stacks of the first few.

use advisor_results::waits::{Call, Object, StackShare};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Report, kind_name, with_kind};
use crate::text::{BOLD, WIDTH, count, counted, paragraph, printable, seconds, short_path};

const MOST_ROWS: usize = 15;
const MOST_DETAILED: usize = 3;
const MOST_STACKS: usize = 2;
const MOST_CALLS: usize = 4;
/// The share of the elapsed time from which an object's stacks are shown.
const DETAILED_SHARE: f64 = 0.01;

impl Report<'_> {
    pub(super) fn table(&self) -> String {
        let shown: Vec<_> = self.suspects().take(MOST_ROWS).collect();
        let Some(width) = shown.iter().map(|object| kind_name(object.kind).len()).max() else {
            return "No thread was seen to wait for anything but work.\n".to_owned();
        };
        let width = width.max("Kind".len());
        let mut text = format!(
            "{BOLD}Wait time       Waits  Core idle  Spinning  {:width$}  Object{BOLD:#}\n",
            "Kind"
        );
        for object in &shown {
            let percent = |part_s: f64| (100.0 * part_s / object.wait_s.max(1e-12)).min(100.0);
            let figures = format!(
                "{:>9}  {:>10}  {:8.0}%  {:7.0}%  {:width$}  ",
                if object.is_sampled { "~" } else { "" }.to_owned() + &seconds(object.wait_s),
                count(object.waits),
                percent(object.idle_core_s),
                percent(object.spin_s),
                kind_name(object.kind),
            );
            text += &fitted(&(figures + &title(object)));
        }
        let more = self.suspects().count() - shown.len();
        if more > 0 {
            text += &format!("The JSON and CSV reports have {more} more.\n");
        }
        if shown.iter().any(|object| object.is_sampled) {
            text += "~ marks a time that comes from samples, whose count is a lower bound.\n";
        }
        text
    }

    pub(super) fn details(&self) -> String {
        let is_long = |object: &&Object| object.wait_s >= DETAILED_SHARE * self.found.elapsed_s;
        let describe = |object: &Object| {
            format!("{BOLD}{}{BOLD:#}\n", paragraph("", &with_kind(object)).trim_end())
                + &self.holder(object).map(|it| paragraph("  ", &it)).unwrap_or_default()
                + &self.shares("waited", &object.waited_at)
                + &self.shares("released it", &object.released_at)
        };
        let details = self.suspects().filter(is_long).take(MOST_DETAILED).map(describe);
        details.collect::<Vec<_>>().join("\n")
    }

    fn shares(&self, action: &str, shares: &[StackShare]) -> String {
        let describe = |share: &StackShare| {
            let (time, waits) = (seconds(share.wait_s), counted(share.waits, "wait"));
            format!("  {action} here: {time} in {waits}\n") + &self.stack_lines(share.stack)
        };
        shares.iter().take(MOST_STACKS).map(describe).collect()
    }

    pub(super) fn stack_lines(&self, stack: usize) -> String {
        let calls = self.found.stacks[stack].iter().take(MOST_CALLS);
        let lines = calls.enumerate().map(|(depth, call)| {
            let lead = if depth == 0 { "in" } else { "from" };
            let source =
                call.source.iter().map(|line| fitted(&format!("       | {}", line.trim())));
            fitted(&format!("    {lead} {}", self.call(call))) + &source.collect::<String>()
        });
        lines.collect()
    }

    fn call(&self, call: &Call) -> String {
        let Some(file) = &call.file else { return call.function.clone() };
        let line = call.line.map(|line| format!(":{line}")).unwrap_or_default();
        let whole = short_path(&self.record.invocation, file);
        let room = WIDTH - "    from  at ".len() - line.len() - 1;
        let tails = whole.match_indices('/').map(|(at, _)| format!("…{}", &whole[at..]));
        let mut path = whole.to_owned();
        for tail in tails {
            if call.function.width() + path.width() >= room {
                path = tail;
            }
        }
        // The place matters more than the end of a long name.
        let function = cut(&call.function, room.saturating_sub(path.width()));
        format!("{function} at {path}{line}")
    }
}

fn title(object: &Object) -> String {
    format!("{}{}", object.name, if object.is_group { " (many)" } else { "" })
}

/// One line of the report, cut to its width.
fn fitted(line: &str) -> String {
    cut(line, WIDTH) + "\n"
}

fn cut(text: &str, most: usize) -> String {
    let text = printable(&text.replace('\t', " "));
    let mut width = 0;
    let mut beyond = text.char_indices().filter(|(_, character)| {
        width += character.width().unwrap_or(0);
        width >= most
    });
    beyond.next().map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}
