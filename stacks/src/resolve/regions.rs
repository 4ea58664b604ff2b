//! gcc gives the call that starts an OpenMP region or task no line of its own, so it seems to be
//! outside the loops that hold it. The body that it passes is on the line of the pragma.

use std::rc::Rc;

use advisor_debuginfo::{FileAddress, Frame};

use super::code::{Code, Function};
use crate::arch;

/// The frames at the pragma, if the call at `address` starts a region or a task.
pub(super) fn at_pragma(
    code: &Code,
    function: &Function,
    address: FileAddress,
) -> Option<Rc<[Frame]>> {
    let machine = function.machine.as_ref()?;
    let earlier = machine.instructions()[..machine.index_of(address)].iter().rev();
    let image = code.binary.image();
    let body = FileAddress(arch::constant_first_argument(earlier.map_while(|instruction| {
        let start = instruction.address;
        Some((start.0, image.bytes_at(start..function.addresses.end)?))
    }))?);
    code.binary.function_symbol(body).filter(|symbol| symbol.name.contains("._omp_fn."))?;
    let pragma = code.frames(body).first()?.location.clone()?;

    // The call may also have the inline frames of a neighbouring statement.
    let frames = code.frames(address);
    let may_hold = |frame: &Frame| {
        frame.function_line <= pragma.line
            && frame.location.as_ref().is_some_and(|at| at.file == pragma.file)
    };
    let holders = frames.iter().enumerate().filter(|(_, frame)| may_hold(frame));
    let (level, holder) = holders.max_by_key(|(_, frame)| frame.function_line)?;
    let holder = Frame { location: Some(pragma), ..holder.clone() };
    Some(frames[..level].iter().cloned().chain([holder]).collect())
}
