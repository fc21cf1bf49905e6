//! The latest events of this boot, in memory. Noting one takes a few stores; only a reader formats them.

use core::fmt::{self, Write};

use ibrik_platform::diagnosis::Word;

use crate::lock::Lock;
use crate::machine;

const LINES: usize = 16;

#[derive(Clone, Copy)]
struct Line {
    uptime: u64,
    text: &'static str,
    words: [Word; 4],
}

#[derive(Clone, Copy)]
struct Log {
    lines: [Option<Line>; LINES],
    count: usize,
}

static LOG: Lock<Log> = Lock::new(Log { lines: [None; LINES], count: 0 });

pub fn note(text: &'static str, given: &[Word]) {
    let mut words = [Word::Text(""); _];
    words[..given.len()].copy_from_slice(given);
    let log = &mut *LOG.lock();
    log.lines[log.count % LINES] = Some(Line { uptime: machine::uptime(), text, words });
    log.count += 1;
}

pub fn write(out: &mut dyn Write) -> fmt::Result {
    let Log { lines, count } = *LOG.lock();
    let milliseconds = |uptime: u64| (uptime / 1_000_000_000, uptime / 1_000_000 % 1000);
    let (seconds, rest) = milliseconds(machine::uptime());
    writeln!(out, "Last log lines, at {seconds}.{rest:03}s:")?;
    for Line { uptime, text, words } in (count..count + LINES).filter_map(|number| lines[number % LINES]) {
        let ((seconds, rest), mut pieces) = (milliseconds(uptime), text.split("{}"));
        write!(out, "  [{seconds}.{rest:03}s] {}", pieces.next().unwrap_or_default())?;
        words.into_iter().zip(pieces).try_for_each(|(word, piece)| match word {
            Word::Text(text) => write!(out, "{text}{piece}"),
            Word::Number(number) => write!(out, "{number}{piece}"),
        })?;
        writeln!(out)?;
    }
    Ok(())
}
