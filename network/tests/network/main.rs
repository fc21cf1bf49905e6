//! Two stacks joined by a simulated cable, on a simulated clock.

mod attachment;
mod bad_input;
mod cable;
mod datagrams;
mod polling;
mod streams;
