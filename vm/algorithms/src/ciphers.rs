//! AES with its modes, and the key stream of ChaCha20.

use aes::cipher::consts::U16;
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncBackend, BlockCipherEncClosure, BlockCipherEncrypt, BlockSizeUser, KeyInit,
};
use aes::{Aes128Dec, Aes128Enc, Aes192Dec, Aes192Enc, Aes256Dec, Aes256Enc};
use chacha20::cipher::{KeyIvInit, StreamCipherCore};
use chacha20::variants::Ietf;
use chacha20::{ChaChaCore, R20};

use crate::widest;

pub type Block = [u8; 16];

/// The widest instructions take so many blocks at a time.
const BATCH: usize = 64;

/// One direction of AES with one key.
pub struct Aes<'a>(&'a Apply<'a>);

/// With the block before them, it chains the blocks as it encrypts.
type Apply<'a> = dyn Fn(&mut [Block], Option<&mut Block>) + 'a;

/// Each block waits for the one before, so the whole chain runs within the crate's choice of instructions.
struct Chain<'a>(&'a mut Block, &'a mut [Block]);

impl BlockSizeUser for Chain<'_> {
    type BlockSize = U16;
}

impl BlockCipherEncClosure for Chain<'_> {
    #[inline(always)]
    fn call<Backend: BlockCipherEncBackend<BlockSize = U16>>(self, backend: &Backend) {
        let mut chained = aes::Block::from(*self.0);
        for block in self.1 {
            chained.iter_mut().zip(*block).for_each(|(chained, byte)| *chained ^= byte);
            backend.encrypt_block_inplace(&mut chained);
            *block = chained.into();
        }
        *self.0 = chained.into();
    }
}

fn encrypt(cipher: &impl BlockCipherEncrypt<BlockSize = U16>, blocks: &mut [Block], previous: Option<&mut Block>) {
    match previous {
        Some(previous) => cipher.encrypt_with_backend(Chain(previous, blocks)),
        None => cipher.encrypt_blocks(aes::Block::cast_slice_from_core_mut(blocks)),
    }
}

fn decrypt(cipher: &impl BlockCipherDecrypt<BlockSize = U16>, blocks: &mut [Block], _: Option<&mut Block>) {
    cipher.decrypt_blocks(aes::Block::cast_slice_from_core_mut(blocks));
}

impl Aes<'_> {
    /// Runs `work` if the key has a valid length and the processor has instructions for AES. Without them, expanding the
    /// key for each call would take too long.
    pub fn with<T>(key: &[u8], decrypts: bool, work: impl FnOnce(Aes) -> T) -> Option<T> {
        let (mut work, mut result) = (Some(work), None);
        Self::expand(key, decrypts, &mut |aes| result = work.take().map(|work| work(aes)));
        result
    }

    fn expand(key: &[u8], decrypts: bool, work: &mut dyn FnMut(Aes)) {
        macro_rules! run {
            ($cipher:ty, $apply:ident) => {
                if let Ok(cipher) = &<$cipher>::new_from_slice(key) {
                    work(Aes(&|blocks, previous| $apply(cipher, blocks, previous)))
                }
            };
        }
        match (key.len(), decrypts) {
            _ if !aes::hardware_accelerated() => (),
            (16, false) => run!(Aes128Enc, encrypt),
            (24, false) => run!(Aes192Enc, encrypt),
            (_, false) => run!(Aes256Enc, encrypt),
            (16, true) => run!(Aes128Dec, decrypt),
            (24, true) => run!(Aes192Dec, decrypt),
            (_, true) => run!(Aes256Dec, decrypt),
        }
    }

    pub fn apply(&self, blocks: &mut [Block]) {
        self.0(blocks, None);
    }

    /// Counter mode. If `bytes` ends within a block, `last` gets that block of the key stream.
    pub fn apply_counter(&self, counter: &mut Block, last: &mut Block, bytes: &mut [u8]) {
        let (mut next, mut stream) = (u128::from_be_bytes(*counter), [[0; 16]; BATCH]);
        for bytes in bytes.chunks_mut(size_of_val(&stream)) {
            let stream = &mut stream[..bytes.len().div_ceil(16)];
            for block in &mut *stream {
                (*block, next) = (next.to_be_bytes(), next.wrapping_add(1));
            }
            self.apply(stream);
            xor(bytes, stream.as_flattened());
            *last = stream[stream.len() - 1];
        }
        *counter = next.to_be_bytes();
    }

    /// Cipher block chaining, after the block of cipher text `previous`.
    pub fn encrypt_chain(&self, previous: &mut Block, blocks: &mut [Block]) {
        self.0(blocks, Some(previous));
    }

    pub fn decrypt_chain(&self, previous: &mut Block, blocks: &mut [Block]) {
        let mut chain = [*previous; BATCH + 1];
        for blocks in blocks.chunks_mut(BATCH) {
            chain[1..=blocks.len()].copy_from_slice(blocks);
            self.apply(blocks);
            xor(blocks.as_flattened_mut(), chain.as_flattened());
            chain[0] = chain[blocks.len()];
        }
        *previous = chain[0];
    }
}

pub fn xor(bytes: &mut [u8], stream: &[u8]) {
    widest(
        #[inline(always)]
        || bytes.iter_mut().zip(stream).for_each(|(byte, key)| *byte ^= key),
    );
}

/// Writes ChaCha20's key stream from a state on, unless its counter would wrap.
pub fn chacha20(state: &[u32; 16], stream: &mut [[u8; 64]]) -> Option<()> {
    let (bytes, counter) = (|words| bytemuck::cast_slice::<u32, u8>(&state[words]), state[12]);
    counter.checked_add(stream.len() as u32)?;
    let mut core = ChaChaCore::<R20, Ietf>::new_from_slices(bytes(4..12), bytes(13..16)).ok()?;
    core.set_block_pos(counter);
    core.write_keystream_blocks(chacha20::cipher::Array::cast_slice_from_core_mut(stream));
    Some(())
}
