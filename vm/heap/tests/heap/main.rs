//! The heap on a Linux host, at its real addresses, over a pool with a budget.
#![cfg(target_os = "linux")]

mod accesses;
mod concurrent;
mod cpus;
mod graph;
mod model;
mod pool;
mod references;
mod sequences;
mod sizing;
mod world;
