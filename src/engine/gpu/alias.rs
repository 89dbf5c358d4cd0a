//! A library that only leads to another.

use std::ffi::CStr;

/// A 64-bit little-endian ELF library that has a `name` and a `dependency`, and nothing else.
pub fn image(name: &CStr, dependency: &CStr) -> Option<Vec<u8>> {
    const DYNAMIC: u64 = 64 + 3 * 56;
    const SYMBOLS: u64 = DYNAMIC + 5 * 16;
    const STRINGS: u64 = SYMBOLS + 24;
    let machine: u64 = match std::env::consts::ARCH {
        "x86_64" => libc::EM_X86_64.into(),
        "aarch64" => libc::EM_AARCH64.into(),
        _ => return None,
    };
    let strings = [b"\0", dependency.to_bytes_with_nul(), name.to_bytes_with_nul()].concat();
    let segment = |kind: u32, start: u64, bytes: u64, alignment: u64| {
        let flags = u64::from(libc::PF_R | libc::PF_W);
        [flags << 32 | u64::from(kind), start, start, start, bytes, bytes, alignment]
    };
    let words: [&[u64]; 7] = [
        // The header: its identity, and then type, machine and version.
        &[u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 0, 1 << 32 | machine << 16 | 3],
        // No entry point and no sections. After these 64 bytes come 3 segments of 56.
        &[0, 64, 0, 56 << 48 | 64 << 32, 3],
        &segment(libc::PT_LOAD, 0, STRINGS + strings.len() as u64, 1 << 16),
        &segment(libc::PT_DYNAMIC, DYNAMIC, SYMBOLS - DYNAMIC, 8),
        // Without this the loader would make every stack executable.
        &segment(libc::PT_GNU_STACK, 0, 0, 16),
        // DT_NEEDED, DT_SONAME, DT_STRTAB, DT_SYMTAB and DT_NULL, each with its value.
        &[1, 1, 14, 2 + dependency.count_bytes() as u64, 5, STRINGS, 6, SYMBOLS, 0, 0],
        // The null symbol.
        &[0; 3],
    ];
    Some(words.concat().into_iter().flat_map(u64::to_le_bytes).chain(strings).collect())
}
