//! Structures that start with their own size, so that a program and a library of different ages agree on them.

const HEADER: usize = size_of::<usize>();

/// # Safety
/// `theirs` points to such a structure.
pub unsafe fn stated_size<S>(theirs: *const S) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { theirs.cast::<usize>().read() }
}

/// Copies the fields that both know, and tells whether all that only `theirs` has are zero.
///
/// # Safety
/// `theirs` has the size that it states, and any bytes are a valid `S`.
pub unsafe fn read<S>(ours: &mut S, theirs: *const S) -> bool {
    // SAFETY: the copy stays within both.
    unsafe {
        let bytes = std::slice::from_raw_parts(theirs.cast::<u8>(), stated_size(theirs));
        let (known, newer) = bytes.split_at(bytes.len().min(size_of::<S>()));
        std::ptr::from_mut(ours).cast::<u8>().copy_from(known.as_ptr(), known.len());
        newer.iter().all(|&byte| byte == 0)
    }
}

/// Copies the fields that both know, but for the size.
///
/// # Safety
/// `theirs` has the size that it states, which is at least that of the first field.
pub unsafe fn write<S>(theirs: *mut S, ours: &S) {
    // SAFETY: the copy stays within both.
    unsafe {
        let len = stated_size(theirs).min(size_of::<S>()) - HEADER;
        theirs.cast::<u8>().add(HEADER).copy_from(std::ptr::from_ref(ours).cast::<u8>().add(HEADER), len);
    }
}
