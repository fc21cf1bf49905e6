//! How fast a connection may send: CUBIC (RFC 9438), and the round-trip time (RFC 6298).

use crate::{Instant, MILLISECOND, SECOND};

/// In segments (RFC 6928).
const INITIAL_WINDOW: u64 = 10;
const LARGEST_WINDOW: u64 = 8 << 20;
/// What a loss leaves of the window.
const BETA: f32 = 0.7;
/// The curve's steepness, in segments a cubed second.
const STEEPNESS: f32 = 0.4;

pub struct Congestion {
    /// In bytes, as are the other sizes.
    pub window: u64,
    threshold: u64,
    /// The window before the last loss.
    peak: f32,
    /// When growth along the curve began, and how many seconds it takes to reach `peak`.
    epoch: Option<(Instant, f32)>,
    /// The window that Reno would have, below which CUBIC does not stay.
    reno: f32,
}

impl Congestion {
    pub fn new(segment_size: u64) -> Self {
        Self { window: INITIAL_WINDOW * segment_size, threshold: u64::MAX, peak: 0.0, epoch: None, reno: 0.0 }
    }

    /// `in_flight` is from before the acknowledgement. A window that is not used does not grow.
    pub fn acknowledged(&mut self, count: u64, in_flight: u64, segment_size: u64, now: Instant) {
        if 2 * in_flight < self.window {
            self.epoch = None;
        } else if self.window < self.threshold {
            self.window = (self.window + count).min(self.threshold).min(LARGEST_WINDOW);
        } else {
            let (window, segment, count) = (self.window as f32, segment_size as f32, count as f32);
            let (start, rise) = *self.epoch.get_or_insert_with(|| {
                (self.peak, self.reno) = (self.peak.max(window), window);
                (now, libm::cbrtf((self.peak - window) / (STEEPNESS * segment)))
            });
            let time = (now - start) as f32 / SECOND as f32 - rise;
            let target = (self.peak + STEEPNESS * segment * time * time * time).clamp(window, 1.5 * window);
            self.reno += 3.0 * (1.0 - BETA) / (1.0 + BETA) * segment * count / window;
            self.window = ((window + (target - window) * count / window).max(self.reno) as u64).min(LARGEST_WINDOW);
        }
    }

    pub fn lost(&mut self, segment_size: u64) {
        let window = self.window as f32;
        // A second loss below the peak means that another flow has come, and needs room.
        self.peak = if window < self.peak { window * (1.0 + BETA) / 2.0 } else { window };
        self.threshold = ((window * BETA) as u64).max(2 * segment_size);
        (self.window, self.epoch) = (self.threshold, None);
    }
}

const FIRST_TIMEOUT: u64 = SECOND;
/// As on Linux, whose peers delay acknowledgements for up to this long.
const LEAST_TIMEOUT: u64 = 200 * MILLISECOND;
const LONGEST_TIMEOUT: u64 = 120 * SECOND;
const LEAST_PROBE_DELAY: u64 = 10 * MILLISECOND;

#[derive(Default)]
pub struct RoundTrip {
    /// Zero until the first sample.
    smoothed: u64,
    variation: u64,
}

impl RoundTrip {
    pub fn sample(&mut self, time: u64) {
        (self.smoothed, self.variation) = match self.smoothed {
            0 => (time.max(1), time / 2),
            old => (((7 * old + time) / 8).max(1), (3 * self.variation + old.abs_diff(time)) / 4),
        };
    }

    /// It doubles with each time that it has run out in a row.
    pub fn timeout(&self, doublings: u8) -> u64 {
        let base =
            if self.smoothed == 0 { FIRST_TIMEOUT } else { self.smoothed + (4 * self.variation).max(LEAST_TIMEOUT) };
        (base << doublings.min(16)).min(LONGEST_TIMEOUT)
    }

    /// How long to wait for an acknowledgement that the peer has no reason to delay.
    pub fn probe_delay(&self) -> u64 {
        let delay = (2 * self.smoothed).max(self.smoothed + 4 * self.variation).max(LEAST_PROBE_DELAY);
        if self.smoothed == 0 { FIRST_TIMEOUT } else { delay.min(self.timeout(0)) }
    }
}
