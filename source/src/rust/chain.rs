//! Iterator chains, recognised by their method names because types are not known.

use crate::tree::{Kind, Node};

/// Consumers that only iterators have, with their numbers of arguments.
const CONSUMERS: &[(&str, usize)] = &[
    ("collect", 0),
    ("collect_vec", 0),
    ("find_map", 1),
    ("fold", 2),
    ("for_each", 1),
    ("max_by", 1),
    ("max_by_key", 1),
    ("min_by", 1),
    ("min_by_key", 1),
    ("rfold", 2),
    ("try_fold", 2),
    ("try_for_each", 1),
    ("unzip", 0),
    ("for_each_init", 2),
    ("for_each_with", 2),
];

/// Consumers whose names other types use too.
const AMBIGUOUS_CONSUMERS: &[(&str, usize)] = &[
    ("all", 1),
    ("any", 1),
    ("count", 0),
    ("find", 1),
    ("last", 0),
    ("max", 0),
    ("min", 0),
    ("partition", 1),
    ("position", 1),
    ("product", 0),
    ("reduce", 1),
    ("reduce", 2),
    ("rposition", 1),
    ("sum", 0),
];

/// Methods that are a fair sign of an iterator, besides those with `iter` or `chunks` in the name.
const ITERATOR_METHODS: &[&str] = &[
    "by_ref",
    "bytes",
    "chain",
    "char_indices",
    "chars",
    "cloned",
    "copied",
    "drain",
    "enumerate",
    "filter",
    "filter_map",
    "flat_map",
    "flatten",
    "keys",
    "lines",
    "map",
    "map_while",
    "rev",
    "scan",
    "skip",
    "skip_while",
    "split",
    "split_whitespace",
    "step_by",
    "take",
    "take_while",
    "values",
    "values_mut",
    "windows",
    "zip",
];

const PLAIN_ADAPTORS: &[&str] = &[
    "chain",
    "cloned",
    "copied",
    "enumerate",
    "flatten",
    "fuse",
    "peekable",
    "rev",
    "skip",
    "step_by",
    "take",
    "zip",
];

/// Adaptors and consumers whose last argument is a function.
const TAKE_FUNCTION: &[&str] = &[
    "all",
    "any",
    "filter",
    "filter_map",
    "find",
    "find_map",
    "flat_map",
    "fold",
    "for_each",
    "inspect",
    "map",
    "map_while",
    "max_by",
    "max_by_key",
    "min_by",
    "min_by_key",
    "partition",
    "position",
    "reduce",
    "rfold",
    "rposition",
    "scan",
    "skip_while",
    "take_while",
    "try_fold",
    "try_for_each",
];

pub fn takes_function(call: Node) -> bool {
    call.kind() == Kind::MethodCall && TAKE_FUNCTION.contains(&call.name())
}

#[derive(Clone, Copy)]
pub struct Chain<'a> {
    /// The call that drives the chain: a consumer, or `extend`.
    pub consumer: Node<'a>,
    /// The iterator that it drives.
    pub items: Node<'a>,
}

impl<'a> Chain<'a> {
    pub fn ending_at(consumer: Node<'a>) -> Option<Self> {
        if consumer.kind() != Kind::MethodCall {
            return None;
        }
        let signature = (consumer.name(), consumer.children().len() - 1);
        let is_extend = signature == ("extend", 1);
        let chain = Self { consumer, items: consumer.child(usize::from(is_extend))? };
        let takes_closure =
            consumer.children().any(|arg| matches!(arg.kind(), Kind::Closure { .. }));
        let is_chain = CONSUMERS.contains(&signature)
            || (is_extend && chain.looks_like_iterator())
            || (AMBIGUOUS_CONSUMERS.contains(&signature)
                && (takes_closure || chain.looks_like_iterator()));
        is_chain.then_some(chain)
    }

    /// The receivers from the last adaptor back to the expression that the chain starts with.
    pub fn links(self) -> impl Iterator<Item = Node<'a>> {
        std::iter::successors(Some(self.items), |link| {
            if link.kind() == Kind::MethodCall { link.child(0) } else { None }
        })
    }

    /// The iterator before the first adaptor that runs the user's code. Its items are the tasks.
    pub fn source(self) -> Node<'a> {
        // Items that are chained on later must be tasks too.
        let after_chaining = self.adaptors().take_while(|link| link.name() != "chain");
        let first_adaptor = after_chaining.filter(|&link| takes_function(link)).last();
        first_adaptor.and_then(|adaptor| adaptor.child(0)).unwrap_or(self.items)
    }

    /// The last calls before the consumer, as far back as they surely act on an iterator.
    pub fn adaptors(self) -> impl Iterator<Item = Node<'a>> {
        self.links().take_while(|link| {
            link.kind() == Kind::MethodCall
                && (takes_function(*link) || PLAIN_ADAPTORS.contains(&link.name()))
        })
    }

    /// Whether the consumer can stop before the last item.
    pub fn stops_early(self) -> bool {
        ["all", "any", "find", "find_map", "position", "rposition", "try_fold", "try_for_each"]
            .contains(&self.consumer.name())
    }

    fn looks_like_iterator(self) -> bool {
        let last = self.items;
        let name = last.name();
        last.kind() == Kind::Range
            || (last.kind() == Kind::MethodCall
                && (ITERATOR_METHODS.contains(&name)
                    || name.contains("iter")
                    || name.contains("chunks")))
    }
}
