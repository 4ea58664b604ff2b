//! What is known about Rust's standard library by name, and what declarations show of types.

use crate::Index;
use crate::tree::{Kind, Node, Storage};

/// They lend the receiver as it is.
pub(super) const VIEWS: &str = "as_ref as_mut as_slice as_mut_slice as_deref as_deref_mut as_str as_bytes as_ptr as_mut_ptr deref \
    deref_mut borrow by_ref cast cast_mut cast_const";
/// They give the receiver, or their only argument, in or out of a wrapper.
pub(super) const UNWRAPS: &str = "unwrap expect ok unwrap_unchecked into try_into ok_or";
pub(super) const WRAPS: &str = "Some Ok Err black_box";
pub(super) const ELEMENT_AT: &str = "get get_mut get_unchecked get_unchecked_mut";
pub(super) const COPIES: &str = "clone to_owned to_vec to_string cloned copied";
/// They start an iterator over the receiver's elements, or over runs of them.
pub(super) const SOURCES: &str =
    "iter iter_mut into_iter chunks chunks_mut chunks_exact chunks_exact_mut";
pub(super) const ADAPTORS: &str = "map enumerate zip rev skip step_by take cloned copied filter inspect filter_map flat_map flatten chain \
    take_while skip_while map_while peekable fuse scan by_ref into_iter";
/// They change the receiver's length or keys.
pub(super) const RESIZING: &str = "push push_str push_back push_front pop pop_back pop_front insert remove swap_remove extend \
    extend_from_slice append clear truncate resize resize_with drain retain dedup dedup_by dedup_by_key split_off reserve \
    clone_from next next_back take replace get_or_insert get_or_insert_with write write_all write_fmt flush read read_exact \
    read_line read_to_end read_to_string seek add_assign sub_assign mul_assign make_ascii_uppercase make_ascii_lowercase";
pub(super) const REORDERING: &str = "sort sort_by sort_by_key sort_unstable sort_unstable_by sort_unstable_by_key reverse swap \
    rotate_left rotate_right select_nth_unstable select_nth_unstable_by copy_within swap_with_slice";
pub(super) const OVERWRITING: &str = "fill fill_with copy_from_slice clone_from_slice";
/// They only read the receiver.
const READING: &str = "abs abs_diff acos asin atan atan2 cbrt ceil clamp copysign cos cosh exp exp2 exp_m1 floor fract hypot ln ln_1p log \
    log10 log2 max min mul_add pow powf powi recip rem_euclid div_euclid div_ceil round signum sin sin_cos sinh sqrt tan tanh \
    trunc count_ones count_zeros leading_zeros trailing_zeros next_power_of_two unsigned_abs swap_bytes ilog2 cmp partial_cmp \
    total_cmp eq ne then then_some then_with contains contains_key first last keys values windows chars bytes lines split \
    split_at split_whitespace char_indices trim parse join concat starts_with ends_with find binary_search binary_search_by \
    partition_point capacity load elapsed map map_or map_or_else map_err and_then or_else unwrap_or unwrap_or_else \
    unwrap_or_default ok_or_else sum product count fold all any position collect for_each default new from with_capacity";
const READING_PREFIXES: &[&str] = &[
    "is_",
    "to_",
    "from_",
    "checked_",
    "wrapping_",
    "saturating_",
    "overflowing_",
    "size_of",
    "min_by",
    "max_by",
];
/// They give a way to change what is shared.
pub(super) const LOCKS: &str = "lock try_lock borrow_mut try_borrow_mut try_write";
pub(super) const CHANNELS: &str = "send try_send recv try_recv";
pub(super) const PRINTING_MACROS: &str = "print println eprint eprintln dbg";
pub(super) const FAILING_MACROS: &str = "panic unreachable todo unimplemented";
pub(super) const PLAIN_MACROS: &str = "format format_args vec matches cfg concat stringify line file column env include_str \
    include_bytes is_x86_feature_detected addr_of addr_of_mut site task lock anyhow bail ensure try";

pub(super) fn is_reading(name: &str) -> bool {
    super::c_names::has(READING, name)
        || super::c_names::is_mathematics(name)
        || READING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

pub(super) fn is_standard(name: &str) -> bool {
    let lists = [
        VIEWS,
        UNWRAPS,
        WRAPS,
        ELEMENT_AT,
        COPIES,
        SOURCES,
        ADAPTORS,
        RESIZING,
        REORDERING,
        OVERWRITING,
        LOCKS,
    ];
    is_reading(name)
        || lists.iter().any(|list| super::c_names::has(list, name))
        || super::c_names::has("len entry or_insert or_default or_insert_with drop", name)
}

pub(super) fn is_unsafe(node: Node) -> bool {
    let says_so = |function: Node| {
        function
            .file
            .text(function.start()..function.child(0).map_or(function.start(), Node::start))
            .contains("unsafe ")
    };
    node.ancestors().any(|outer| {
        (outer.kind(), outer.name()) == (Kind::Block, "unsafe")
            || (outer.kind() == Kind::Function && says_so(outer))
    })
}

pub(super) fn is_mutable_reference(type_name: &str) -> bool {
    type_name.starts_with('&') && type_name.split(['&', ' ']).take(3).any(|word| word == "mut")
}

/// Whether anything can be changed through this binding, as far as its declaration shows.
pub(super) fn may_change_through(binding: Node) -> bool {
    let is_plain = |value: Node| {
        matches!(
            value.kind(),
            Kind::Literal | Kind::Binary | Kind::Cast | Kind::AddressOf { mutable: false }
        )
    };
    binding.kind() == Kind::Binding(Storage::Local { mutable: true })
        || match binding.type_name() {
            "" => !binding.parent().and_then(Node::initialiser).is_some_and(is_plain),
            written => {
                is_mutable_reference(written)
                    || (!written.starts_with('&') && written.contains("mut "))
            }
        }
}

/// Whether a closure may be called from somewhere that does not show it.
pub(super) fn escapes(closure: Node, index: &Index) -> bool {
    let is_given_away = |value: Node| {
        value.parent().is_none_or(|outer| match outer.kind() {
            Kind::Call => outer.child(0) != Some(value) || outer.resolved().is_function,
            Kind::MethodCall => {
                index.functions(outer.name()).next().is_some()
                    || ["push", "insert"].contains(&outer.name())
            }
            _ => true,
        })
    };
    match closure
        .parent()
        .filter(|outer| outer.kind() == Kind::Declare)
        .and_then(|declare| declare.bindings().next())
    {
        Some(binding) => closure.function().mentions(binding).any(is_given_away),
        None => is_given_away(closure),
    }
}
