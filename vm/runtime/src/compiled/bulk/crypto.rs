//! The block functions of the class library's hashes and ciphers. Their state stays in its objects, in its form, so each
//! call may as well be left to Java.

use core::slice;

use ibrik_algorithms::ciphers::{self, Aes, Block};
use ibrik_algorithms::digests;

use super::operands::elements;
use super::{Bulk, between, fitting, fold, range};
use crate::known::{KnownClass, KnownField, Reference};
use crate::{Class, Method, Object, Thread};

/// A cipher cannot start again, so it takes no more bytes than it can do at once. The modes pass less than this, except
/// for ECB, which then goes block by block.
const MOST_CIPHERED: usize = 1 << 20;

macro_rules! known {
    ($($class:ident = $name:literal { $($field:ident: $type:ty = $field_name:literal),+ })+) => {$(
        static $class: KnownClass = KnownClass::new($name);
        $(static $field: KnownField<$type> = KnownField::new(&$class, $field_name);)+
    )+};
}
known! {
    MD5 = "sun/security/provider/MD5" { MD5_STATE: Reference = "state" }
    SHA1 = "sun/security/provider/SHA" { SHA1_STATE: Reference = "state" }
    SHA256 = "sun/security/provider/SHA2" { SHA256_STATE: Reference = "state" }
    SHA512 = "sun/security/provider/SHA5" { SHA512_STATE: Reference = "state" }
    AES = "com/sun/crypto/provider/AESCrypt" { KEY: Reference = "lastKey" }
    MODE = "com/sun/crypto/provider/FeedbackCipher" { CIPHER: Reference = "embeddedCipher" }
    CHAINING = "com/sun/crypto/provider/CipherBlockChaining" { PREVIOUS: Reference = "r" }
    COUNTING = "com/sun/crypto/provider/CounterMode" {
        COUNTER: Reference = "counter",
        STREAM: Reference = "encryptedCounter",
        USED: i32 = "used"
    }
}

pub(super) fn find(method: &Method, class: &[u8], name: &[u8]) -> Option<Bulk> {
    let class = class.strip_prefix(b"sun/security/provider/").or(class.strip_prefix(b"com/sun/crypto/provider/"))?;
    let bulk = match (class, name) {
        (b"MD5" | b"SHA" | b"SHA2" | b"SHA5", b"implCompress0") => fitting!(method, compress_block),
        (b"DigestBase", b"implCompressMultiBlock0") => fitting!(method, compress_blocks),
        (b"SHA3", b"keccak") => fitting!(method, keccak),
        (b"AESCrypt", b"implEncryptBlock") => fitting!(method, aes_block::<false>),
        (b"AESCrypt", b"implDecryptBlock") => fitting!(method, aes_block::<true>),
        (b"ElectronicCodeBook", b"implECBEncrypt") => fitting!(method, code_book::<false>),
        (b"ElectronicCodeBook", b"implECBDecrypt") => fitting!(method, code_book::<true>),
        (b"CipherBlockChaining", b"implEncrypt") => fitting!(method, chain::<false>),
        (b"CipherBlockChaining", b"implDecrypt") => fitting!(method, chain::<true>),
        (b"CounterMode", b"implCrypt") => fitting!(method, count).map(|bulk| Bulk { writes_fields: true, ..bulk }),
        (b"GHASH", b"processBlocks") => fitting!(method, ghash),
        (b"GHASH", b"processBlock") => fitting!(method, ghash_block),
        (b"ChaCha20Cipher", b"implChaCha20Block") => fitting!(method, chacha20),
        (b"ChaCha20Cipher", b"xor") => fitting!(method, xor),
        (b"Poly1305", b"processMultipleBlocks") => fitting!(method, poly1305),
        _ => None,
    };
    bulk.map(Bulk::writing)
}

/// The array in a field, if it has this length.
///
/// # Safety
/// Its elements have the size of `T`, and the result is the only way to them until it ends, before any safepoint.
unsafe fn array_in<'a, T, const LENGTH: usize>(
    field: &KnownField<Reference>,
    holder: &Object,
) -> Option<&'a mut [T; LENGTH]> {
    // SAFETY: the caller's promise.
    unsafe { &mut *elements::<T>(Object::at(&field.field().load(holder))?.raw()) }.try_into().ok()
}

/// Hashes the blocks that start before `starts`, and gives their length.
fn compress(thread: &Thread, digest: &Object, bytes: &[u8], starts: usize) -> Option<i32> {
    #[inline(always)]
    fn run<T: Copy, const WORDS: usize, const SIZE: usize>(
        (thread, digest, bytes, starts): (&Thread, &Object, &[u8], usize),
        field: &KnownField<Reference>,
        compress: fn(&mut [T; WORDS], &[[u8; SIZE]]),
    ) -> Option<i32> {
        // SAFETY: each state is private, and has the words of its hash.
        let (state, blocks) = (unsafe { array_in(field, digest) }?, bytes.as_chunks().0.get(..starts.div_ceil(SIZE))?);
        *state = fold(thread, blocks, *state, |mut state, part| {
            compress(&mut state, part);
            Some(state)
        })?;
        Some(size_of_val(blocks) as i32)
    }
    let call = (thread, digest, bytes, starts);
    let name = |class: &'static Class| class.name().strip_prefix(b"sun/security/provider/");
    match name(digest.class()).filter(|_| digest.class().loader().is_boot())? {
        b"MD5" => run(call, &MD5_STATE, digests::md5),
        b"SHA" => run(call, &SHA1_STATE, digests::sha1),
        _ => match name(digest.class().superclass()?)? {
            b"SHA2" => run(call, &SHA256_STATE, digests::sha256),
            b"SHA5" => run(call, &SHA512_STATE, digests::sha512),
            _ => None,
        },
    }
}

fn compress_block(thread: &Thread, digest: &Object, bytes: &[u8], start: i32) -> Option<i32> {
    compress(thread, digest, bytes.get(start as usize..)?, 1)
}

fn compress_blocks(thread: &Thread, digest: &Object, bytes: &[u8], start: i32, last: i32) -> Option<i32> {
    Some(start + compress(thread, digest, bytes.get(start as usize..)?, between(start, last.wrapping_add(1)).len())?)
}

fn keccak(_: &Thread, state: &mut [u64]) -> Option<()> {
    state.try_into().ok().map(digests::keccak)
}

/// An array and an index in it. The input and the output of a cipher may overlap.
type Place = (*mut [u8], i32);

/// Prepares to move the input to the output, where it is then changed in place.
fn transfer<'a>((input, from): Place, (output, to): Place, length: i32) -> Option<impl FnOnce() -> &'a mut [u8]> {
    let (from, to) = (range(from, length), range(to, length));
    (from.end <= input.len() && to.end <= output.len() && to.len() <= MOST_CIPHERED).then_some(move || {
        // SAFETY: both ranges lie within their arrays, and nothing refers to the input afterwards.
        unsafe {
            let (source, target) = (input.cast::<u8>().add(from.start), output.cast::<u8>().add(to.start));
            if source != target {
                crate::object::copy::move_bytes(source, target, to.len());
            }
            slice::from_raw_parts_mut(target, to.len())
        }
    })
}

/// Runs `work` if the cipher is AES.
#[inline(always)]
fn with_aes(cipher: &Object, decrypts: bool, work: impl FnOnce(Aes)) -> Option<()> {
    (AES.loaded()? == cipher.class()).then_some(())?;
    // SAFETY: the field holds a private array of bytes.
    Aes::with(unsafe { &*elements(Object::at(&KEY.field().load(cipher))?.raw()) }, decrypts, work)
}

#[inline(always)]
fn with_aes_of(mode: &Object, decrypts: bool, work: impl FnOnce(Aes)) -> Option<()> {
    let cipher = CIPHER.field().load(mode);
    // SAFETY: the field holds a reference.
    with_aes(unsafe { Object::at(&cipher) }?, decrypts, work)
}

fn aes_block<const DECRYPTS: bool>(
    _: &Thread,
    cipher: &Object,
    input: *mut [u8],
    from: i32,
    output: *mut [u8],
    to: i32,
) -> Option<()> {
    let bytes = transfer((input, from), (output, to), size_of::<Block>() as i32)?;
    with_aes(cipher, DECRYPTS, |aes| aes.apply(bytes().as_chunks_mut().0))
}

fn whole_blocks(length: i32) -> Option<i32> {
    (length % size_of::<Block>() as i32 == 0).then_some(length)
}

fn code_book<const DECRYPTS: bool>(
    _: &Thread,
    mode: &Object,
    input: *mut [u8],
    from: i32,
    length: i32,
    output: *mut [u8],
    to: i32,
) -> Option<i32> {
    let bytes = transfer((input, from), (output, to), whole_blocks(length)?)?;
    with_aes_of(mode, DECRYPTS, |aes| aes.apply(bytes().as_chunks_mut().0)).map(|()| length)
}

fn chain<const DECRYPTS: bool>(
    _: &Thread,
    mode: &Object,
    input: *mut [u8],
    from: i32,
    length: i32,
    output: *mut [u8],
    to: i32,
) -> Option<i32> {
    // SAFETY: the field holds a private array of bytes.
    let previous = unsafe { array_in(&PREVIOUS, mode) }?;
    let bytes = transfer((input, from), (output, to), whole_blocks(length)?)?;
    let apply = |aes: Aes| {
        let blocks = bytes().as_chunks_mut().0;
        if DECRYPTS { aes.decrypt_chain(previous, blocks) } else { aes.encrypt_chain(previous, blocks) }
    };
    with_aes_of(mode, DECRYPTS, apply).map(|()| length)
}

/// The mode keeps the last block of its key stream, and how much of that is used.
fn count(
    _: &Thread,
    mode: &Object,
    input: *mut [u8],
    from: i32,
    length: i32,
    output: *mut [u8],
    to: i32,
) -> Option<i32> {
    // SAFETY: the fields hold private arrays of bytes.
    let (counter, stream): (_, &mut Block) = unsafe { (array_in(&COUNTER, mode)?, array_in(&STREAM, mode)?) };
    let (bytes, used) = (transfer((input, from), (output, to), length)?, (USED.get(mode) as usize).min(stream.len()));
    let crypt = |aes: Aes| {
        let bytes = bytes();
        let (first, rest) = bytes.split_at_mut(bytes.len().min(stream.len() - used));
        ciphers::xor(first, &stream[used..]);
        aes.apply_counter(counter, stream, rest);
        USED.set(mode, rest.len().checked_sub(1).map_or(used + first.len(), |last| last % stream.len() + 1) as i32);
    };
    with_aes_of(mode, false, crypt).map(|()| length)
}

fn ghash(thread: &Thread, bytes: &[u8], start: i32, count: i32, state: &mut [u64], key: &[u64]) -> Option<()> {
    let number = |halves: &[u64]| halves.first_chunk().map(|&[high, low]| u128::from(high) << 64 | u128::from(low));
    let (blocks, key) = (bytes.get(start as usize..)?.as_chunks().0.get(range(0, count))?, number(key)?);
    let hash = fold(thread, blocks, number(state)?, |hash, part| Some(digests::ghash(key, hash, part)))?;
    *state.first_chunk_mut()? = [(hash >> 64) as u64, hash as u64];
    Some(())
}

fn ghash_block(thread: &Thread, bytes: &[u8], start: i32, state: &mut [u64], key: &[u64]) -> Option<()> {
    ghash(thread, bytes, start, 1, state, key)
}

/// It may write any number of blocks, and gives their length. More would be wasted on short messages.
fn chacha20(_: &Thread, state: &[u32], stream: &mut [u8]) -> Option<i32> {
    let blocks = stream.as_chunks_mut().0.get_mut(..4)?;
    ciphers::chacha20(state.try_into().ok()?, blocks).map(|()| size_of_val(blocks) as i32)
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn xor(
    _: &Thread,
    stream: &[u8],
    start: i32,
    input: *mut [u8],
    from: i32,
    output: *mut [u8],
    to: i32,
    length: i32,
) -> Option<()> {
    let stream = stream.get(range(start, length)).filter(|_| !core::ptr::addr_eq(stream, output))?;
    transfer((input, from), (output, to), length).map(|bytes| ciphers::xor(bytes(), stream))
}

fn poly1305(
    thread: &Thread,
    _: &Object,
    bytes: &[u8],
    start: i32,
    length: i32,
    sum: &mut [i64],
    key: &[i64],
) -> Option<()> {
    let (blocks, sum, key): (_, &mut [i64; 5], _) =
        (bytes.get(range(start, length))?.as_chunks().0, sum.try_into().ok()?, key.try_into().ok()?);
    *sum = fold(thread, blocks, *sum, |sum, part| Some(digests::poly1305(key, &sum, part)))?;
    Some(())
}
