//! Clusters: boxes of neighbouring workgroups that run at the same time, and share a barrier.

use super::Launch;
use crate::wave::{Wave, scalar};
use crate::{Error, Kernel};

/// The trap temporary that describes the cluster, and the hardware register `IB_STS2`.
const SHAPE_REGISTER: u8 = scalar::TTMP + 6;
const STATUS_REGISTER: u8 = scalar::HARDWARE + 28;

/// How a grid is cut into clusters. Without any, each workgroup counts as one.
#[derive(Clone, Copy)]
pub(crate) struct Clusters {
    shape: [u32; 3],
    grid: [u32; 3],
    /// How many workgroups each cluster has.
    pub size: u32,
    pub count: u64,
}

/// Converts a linear index to a position in a box of this shape, with x changing fastest.
fn position(number: u64, shape: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = shape.map(u64::from);
    [number % x, number / x % y, number / (x * y)].map(|id| id as u32)
}

fn number(position: [u32; 3], shape: [u32; 3]) -> u64 {
    (0..3).rev().fold(0, |number, axis| number * u64::from(shape[axis]) + u64::from(position[axis]))
}

impl Clusters {
    /// `groups` counts the workgroups of the grid.
    pub(super) fn new(kernel: &Kernel, launch: &Launch, groups: u64) -> Result<Self, Error> {
        let required = kernel.info.metadata.as_ref().and_then(|metadata| metadata.cluster_dims);
        let required = required.filter(|&shape| shape != [0; 3]);
        let (shape, grid) = (launch.cluster.or(required).unwrap_or([1; 3]), launch.grid);
        let size = shape.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let most = u64::from(kernel.target().quantities().cluster_workgroups);
        let text = |[x, y, z]: [u32; 3]| format!("{x},{y},{z}");
        let problem = match required {
            Some(required) if required != shape => {
                format!("kernel {} requires clusters of {}", kernel.name(), text(required))
            }
            _ if size == 1 => return Ok(Self { shape, grid, size: 1, count: groups }),
            _ if most == 1 => {
                format!("{} has no clusters", kernel.target())
            }
            _ if !(1..=most).contains(&size) => {
                format!("a cluster can have 1 to {most} workgroups, not {size}")
            }
            _ if (0..3).any(|axis| grid[axis] % shape[axis] != 0) || launch.remainder != [0; 3] => {
                format!(
                    "a grid of {} workgroups is no whole number of clusters of {}",
                    text(grid),
                    text(shape)
                )
            }
            _ => return Ok(Self { shape, grid, size: size as u32, count: groups / size }),
        };
        Err(Error::Shape(problem))
    }

    /// The linear index in the grid of workgroup `index` of a cluster.
    #[inline]
    pub fn member(&self, cluster: u64, index: usize) -> u64 {
        if self.size == 1 {
            return cluster;
        }
        let Self { shape, grid, .. } = *self;
        let outer = position(cluster, [0, 1, 2].map(|axis| grid[axis] / shape[axis]));
        let inner = position(index as u64, shape);
        number([0, 1, 2].map(|axis| outer[axis] * shape[axis] + inner[axis]), grid)
    }

    /// The ids that a wave starts with. In a cluster, they are the cluster's ids instead of the workgroup's.
    #[inline]
    pub fn outer_id(&self, workgroup: [u32; 3]) -> [u32; 3] {
        if self.size == 1 { workgroup } else { [0, 1, 2].map(|axis| workgroup[axis] / self.shape[axis]) }
    }

    /// Sets the registers that tell a wave that it is in a cluster, and where.
    #[inline]
    pub fn inform(&self, wave: &mut Wave, workgroup: [u32; 3]) {
        if self.size == 1 {
            return;
        }
        let inner = [0, 1, 2].map(|axis| workgroup[axis] % self.shape[axis]);
        let nibbles = inner.into_iter().chain(self.shape.map(|size| size - 1)).chain([self.size - 1]);
        wave.set_scalar(SHAPE_REGISTER, nibbles.rev().fold(0, |word, nibble| word << 4 | nibble));
        // The hardware numbers the clusters that are resident from 1.
        wave.set_scalar(STATUS_REGISTER, (number(inner, self.shape) as u32) << 21 | 1 << 6);
    }
}
