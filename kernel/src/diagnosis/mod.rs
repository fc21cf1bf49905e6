//! What the kernel knows of its own past and present: a log, its functions' names, and its stacks.

pub mod log;
pub mod sampling;

use core::fmt::{self, Write};

use ibrik_platform::Diagnosis;
use ibrik_platform::diagnosis::{Call, Explainer, Sampler, Word};
use ibrik_protocol::symbols::{self, Function, Symbols};
use ibrik_volume::Volume;
use spin::Once;

use crate::machine;
use crate::platform::Kernel;

/// This boot's last volume of files, which is the program's.
static VOLUME: Once<&'static [u8]> = Once::new();
static SYMBOLS: Once<Option<Symbols>> = Once::new();
#[unsafe(link_section = ".data.saved")]
pub static EXPLAINER: Once<Explainer> = Once::new();

pub fn find_symbols_in(volumes: &[&'static [u8]]) {
    volumes.last().inspect(|&&volume| _ = VOLUME.call_once(|| volume));
}

/// It reads the volume and not the file system, whose lock the failing code may hold.
pub fn function_at(address: usize) -> Option<Function<'static>> {
    let volume = VOLUME.get()?;
    let find = || Symbols::parse(Volume::parse(volume).ok()?.find(symbols::PATH.as_bytes()).ok()??.data);
    SYMBOLS.call_once(find).as_ref()?.containing(address)
}

/// Where a CPU is.
#[derive(Clone, Copy)]
pub struct Position {
    /// Absent if the frame is that of the function that asks.
    pub program_counter: Option<usize>,
    pub frame_pointer: usize,
}

impl Position {
    /// On both architectures a frame pointer leads to the caller's frame pointer and, above it, the return address.
    pub fn calls(self) -> impl Iterator<Item = Call> {
        const MOST_CALLS: usize = 4096;
        let read = |frame: usize| {
            let readable = frame.is_multiple_of(8) && machine::is_mapped(frame) && machine::is_mapped(frame + 8);
            // SAFETY: both words are mapped and aligned.
            readable.then(|| (frame, unsafe { (frame as *const [usize; 2]).read_volatile() }))
        };
        let frames = core::iter::successors(read(self.frame_pointer), move |&(_, [caller, _])| read(caller));
        // One byte before a return address is inside the call, which is the line that a reader wants.
        let callers = frames
            .take(MOST_CALLS)
            .map_while(|(callee_frame, [_, address])| Some(Call { address: address.checked_sub(1)?, callee_frame }));
        self.program_counter.map(|address| Call { address, callee_frame: 0 }).into_iter().chain(callers)
    }
}

impl Diagnosis for Kernel {
    fn note(&self, text: &'static str, words: &[Word]) {
        log::note(text, words);
    }

    fn write_log(&self, out: &mut dyn Write) -> fmt::Result {
        log::write(out)
    }

    fn function_at(&self, address: usize) -> Option<&'static str> {
        function_at(address).map(|function| function.name)
    }

    fn explain_failures(&self, explainer: Explainer) {
        EXPLAINER.call_once(|| explainer);
    }

    fn start_sampling(&self, sampler: Sampler) {
        sampling::start(sampler);
    }

    fn send_profile(&self, text: &str) {
        machine::write_profile(text.as_bytes());
    }
}
