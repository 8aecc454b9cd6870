//! Rewrites a linked code object, so that each lane adds 1 to a variable whenever it stores to global memory.

use isakit_analysis::{Code, Error, Program, Rewriter};
use isakit_hsaco::CodeObject;
use isakit_isa::amd::{Access, RegisterFile, Space};

/// The 32-bit variable that holds the count. A runtime finds it by this name, as with `hipModuleGetGlobal`.
pub const COUNTER: &str = "store_count";

/// The instrumented file.
pub fn instrument(file: &[u8]) -> Result<Vec<u8>, Error> {
    let object = CodeObject::parse(file)?;
    let program = Program::new(&object)?;
    let mut rewriter = Rewriter::new(&program)?;
    let counter = rewriter.variable(COUNTER, 4)?;
    for function in program.functions() {
        for placed in function.instructions() {
            let mut accesses = placed.instruction.memory();
            if !accesses.any(|it| it.space == Space::Global && it.access == Access::Store) {
                continue;
            }
            let scalars = rewriter.temporary(placed.address, RegisterFile::Scalar, 3)?;
            let vectors = rewriter.temporary(placed.address, RegisterFile::Vector, 2)?;
            let (pair, saved, zero, one) = (scalars.take(2), scalars.at(2), vectors.at(0), vectors.at(1));
            let add = format!(
                "v_mov_b32 {zero}, 0
                 v_mov_b32 {one}, 1
                 global_atomic_add {zero}, {one}, {pair}
                 s_cmp_lg_u32 {saved}, 0"
            );
            // Computing the variable's address changes SCC, so SCC is saved and restored.
            let code = Code::parse(function, &format!("s_cselect_b32 {saved}, 1, 0"))?
                .then(Code::address_of(function, counter, pair)?)
                .then(Code::parse(function, &add)?);
            rewriter.insert_before(placed.address, code)?;
        }
    }
    Ok(rewriter.finish()?.file)
}
