//! Puts an array into the layout that kernels read: little-endian, and in C order.

use npyz::{DType, Endianness, Field, TypeChar};

/// Makes elements little-endian, and gives their new type.
pub fn to_little_endian(element: &DType, bytes: &mut [u8]) -> DType {
    let size = element.num_bytes().unwrap_or(0);
    let swapped = little_endian(element);
    if swapped != *element && size > 0 {
        bytes.chunks_exact_mut(size).for_each(|one| swap(element, one));
    }
    swapped
}

fn little_endian(element: &DType) -> DType {
    match element {
        DType::Plain(code) => {
            DType::Plain(code.to_string().replace('>', "<").parse().unwrap_or_else(|_| code.clone()))
        }
        DType::Array(count, inner) => DType::Array(*count, Box::new(little_endian(inner))),
        DType::Record(fields) => DType::Record(Vec::from_iter(
            fields.iter().map(|field| Field { name: field.name.clone(), dtype: little_endian(&field.dtype) }),
        )),
    }
}

/// Reverses the big-endian numbers of one element.
fn swap(element: &DType, mut bytes: &mut [u8]) {
    let size = |element: &DType| element.num_bytes().unwrap_or(0);
    match element {
        DType::Plain(code) if code.endianness() == Endianness::Big => {
            let unit = match code.type_char() {
                TypeChar::Complex => bytes.len() / 2,
                TypeChar::UnicodeStr => 4,
                TypeChar::ByteStr | TypeChar::RawData => 1,
                _ => bytes.len(),
            };
            bytes.chunks_mut(unit.max(1)).for_each(<[u8]>::reverse);
        }
        DType::Plain(_) => {}
        DType::Array(_, inner) => bytes.chunks_mut(size(inner).max(1)).for_each(|one| swap(inner, one)),
        DType::Record(fields) => {
            for field in fields {
                let (own, rest) = bytes.split_at_mut(size(&field.dtype));
                swap(&field.dtype, own);
                bytes = rest;
            }
        }
    }
}

/// Reorders an array from Fortran order to C order.
pub fn to_c_order(sizes: &[u64], bytes: &mut [u8]) {
    let sizes = Vec::from_iter(sizes.iter().map(|&size| size as usize).filter(|&size| size != 1));
    if bytes.is_empty() || sizes.len() < 2 {
        return;
    }
    let (old, width) = (bytes.to_vec(), bytes.len() / sizes.iter().product::<usize>());
    for (position, element) in bytes.chunks_exact_mut(width).enumerate() {
        // Peel the indices off the C-order position, last index first. In Fortran order, the last index has
        // the longest stride.
        let (_, from) = sizes
            .iter()
            .rev()
            .fold((position, 0), |(rest, from), size| (rest / size, from * size + rest % size));
        element.copy_from_slice(&old[from * width..][..width]);
    }
}
