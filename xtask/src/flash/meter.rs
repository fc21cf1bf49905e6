//! Shows how far a long copy has come.

use std::io::{self, IsTerminal, Write};

use crate::image::amount;
use crate::progress;

/// Rewrites one line on a terminal, and elsewhere adds a line for each quarter.
pub struct Meter {
    activity: &'static str,
    total: u64,
    shown: Option<u64>,
    is_terminal: bool,
}

impl Meter {
    pub fn new(activity: &'static str, total: u64) -> Self {
        Self { activity, total, shown: None, is_terminal: io::stderr().is_terminal() }
    }

    pub fn show(&mut self, done: u64) {
        let percent = done * 100 / self.total;
        let step = if self.is_terminal { percent } else { percent / 25 };
        if self.shown.replace(step) != Some(step) {
            let text = format!("{}: {percent:>3}% of {}", self.activity, amount(self.total));
            if self.is_terminal {
                let _ = write!(io::stderr(), "\ribrik: {text}");
            } else {
                progress!("{text}");
            }
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.is_terminal && self.shown.is_some() {
            let _ = writeln!(io::stderr());
        }
    }
}
