//! Makes the memory of Python's arrays accessible to kernels.

use std::marker::PhantomData;

use isakit_emu::{Device, Error, Registration};
use pyo3::buffer::PyUntypedBuffer;

/// An array that kernels can reach. Dropping it waits for running kernels, so the GIL must not be held.
pub struct Opened<'a> {
    _registration: Registration,
    array: PhantomData<&'a PyUntypedBuffer>,
}

impl<'a> Opened<'a> {
    /// Makes the memory from the array's lowest element to its highest accessible, unless the array is empty.
    #[allow(unsafe_code, reason = "kernels work on the array in place")]
    pub fn new(device: &Device, array: &'a PyUntypedBuffer) -> Result<Option<Self>, Error> {
        if array.suboffsets().is_some() {
            return Err(Error::Access("an array with suboffsets is not one range of memory".to_owned()));
        } else if array.len_bytes() == 0 {
            return Ok(None);
        }
        let reaches = array.shape().iter().zip(array.strides()).map(|(&n, stride)| (n as isize - 1) * stride);
        let lowest: isize = reaches.clone().filter(|reach| *reach < 0).sum();
        let bytes = reaches.map(isize::unsigned_abs).sum::<usize>() + array.item_size();
        let start = array.buf_ptr().cast::<u8>().wrapping_offset(lowest);
        // SAFETY: a strided array lies in one allocation, which its exporter keeps for as long as the buffer
        // is held. The registration borrows the buffer.
        let registration = unsafe { device.register(start, bytes, !array.readonly()) }?;
        Ok(Some(Self { _registration: registration, array: PhantomData }))
    }
}

/// Having a destructor makes the borrow checker keep the array borrowed until the registration is dropped.
impl Drop for Opened<'_> {
    fn drop(&mut self) {}
}
