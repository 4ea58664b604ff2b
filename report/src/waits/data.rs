//! JSON and CSV.

use advisor_results::waits::{Object, StackShare};
use anyhow::Result;
use serde_json::{Value, json};

use super::Report;
use crate::formats;

const COLUMNS: [&str; 10] = [
    "name",
    "kind",
    "file",
    "line",
    "wait_s",
    "waits",
    "spin_s",
    "idle_core_s",
    "sampled",
    "harmless",
];

impl Report<'_> {
    pub fn json(&self) -> Result<String> {
        let found = self.found;
        let threads = found.timeline.threads.iter().map(|thread| {
            json!({
                "pid": thread.pid,
                "tid": thread.tid,
                "name": thread.name,
                "running_s": thread.running_s,
                "waiting_s": thread.waiting_s,
            })
        });
        let unfinished = found.unfinished.iter().map(|wait| {
            json!({
                "tid": wait.tid,
                "thread": wait.thread,
                "object": found.objects[wait.object].name,
                "kind": found.objects[wait.object].kind,
                "wait_s": wait.wait_s,
                "holder": wait.holder,
                "stack": self.stack(wait.stack),
            })
        });
        let spans = |are_tasks: bool| -> Vec<Value> {
            let chosen = found.spans.iter().filter(|span| span.task.is_some() == are_tasks);
            let fields = chosen.map(|span| {
                json!({
                    "name": span.task.as_ref().unwrap_or(&span.domain),
                    "domain": span.domain,
                    "count": span.count,
                    "total_s": span.total_s,
                    "longest_s": span.longest_s,
                })
            });
            fields.collect()
        };
        let body = json!({
            "elapsed_s": found.elapsed_s,
            "cpu_s": found.cpu_s,
            "cores": found.cores,
            "average_running": found.average_running(u32::MAX),
            "concurrency_s": found.concurrency_s,
            "objects": self.suspects().map(|object| self.object(object)).collect::<Vec<_>>(),
            "harmless": self.harmless().map(|object| self.object(object)).collect::<Vec<_>>(),
            "unfinished": unfinished.collect::<Vec<_>>(),
            "threads": threads.collect::<Vec<_>>(),
            "tasks": spans(true),
            "frames": spans(false),
            "overhead_s": found.overhead.recording_s + found.overhead.watching_s,
        });
        formats::json(self.record, body)
    }

    pub fn csv(&self) -> Result<String> {
        let row = |object| {
            let fields = self.object(object);
            let cell = |column| match &fields[column] {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            COLUMNS.map(cell).to_vec()
        };
        formats::csv(&COLUMNS, self.suspects().chain(self.harmless()).map(row))
    }

    fn object(&self, object: &Object) -> Value {
        let shares = |shares: &[StackShare]| -> Vec<Value> {
            let fields = |share: &StackShare| {
                let stack = self.stack(share.stack);
                json!({ "wait_s": share.wait_s, "waits": share.waits, "stack": stack })
            };
            shares.iter().map(fields).collect()
        };
        json!({
            "name": object.name,
            "kind": object.kind,
            "file": object.file,
            "line": object.line,
            "wait_s": object.wait_s,
            "waits": object.waits,
            "spin_s": object.spin_s,
            "idle_core_s": object.idle_core_s,
            "group": object.is_group,
            "sampled": object.is_sampled,
            "harmless": object.harmless,
            "waited_at": shares(&object.waited_at),
            "released_at": shares(&object.released_at),
        })
    }

    fn stack(&self, index: usize) -> Value {
        let calls = self.found.stacks[index].iter();
        calls
            .map(|call| json!({ "function": call.function, "file": call.file, "line": call.line }))
            .collect()
    }
}
