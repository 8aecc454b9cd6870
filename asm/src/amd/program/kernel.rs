//! `.amdhsa_kernel` blocks, which become kernel descriptors.

use isakit_hsaco::DescriptorField::{self, *};
use isakit_hsaco::{
    Binding, Feature, KernelDescriptor, RelocationKind, SectionKind, SymbolKind, TargetId, Visibility,
};

use super::State;
use super::finish::Link;
use super::symbols::{Definition, Place};
use super::text::{Lines, Operands, Outcome, fault, first_word, unknown};
use super::value::Value;

const PREFIX: &str = ".amdhsa_";
const ENTRY_ALIGNMENT: u64 = 256;

/// The directives that do not map directly to one field of the descriptor.
const COUNTS: &[&str] =
    &["next_free_vgpr", "next_free_sgpr", "reserve_vcc", "reserve_flat_scratch", "reserve_xnack_mask"];

const DEFAULTS: &[(DescriptorField, u32)] = &[
    (SystemSgprWorkgroupIdX, 1),
    (FloatDenormMode16And64, 3),
    (Dx10Clamp, 1),
    (IeeeMode, 1),
    (WorkgroupProcessorMode, 1),
    (MemoryOrdered, 1),
    (ForwardProgress, 1),
];

/// The fields that ask for user SGPRs, each with the number of SGPRs that it takes per unit of its value.
const USER_SGPRS: &[(DescriptorField, u32)] = &[
    (UserSgprPrivateSegmentBuffer, 4),
    (UserSgprDispatchPtr, 2),
    (UserSgprQueuePtr, 2),
    (UserSgprKernargSegmentPtr, 2),
    (UserSgprDispatchId, 2),
    (UserSgprFlatScratchInit, 2),
    (UserSgprPrivateSegmentSize, 1),
    (UserSgprKernargPreloadLength, 1),
];

/// A directive's name without its prefix, its value, and the source text of the value.
type Setting<'a> = (&'a str, Value, &'a str);

pub(super) struct Kernel<'a> {
    pub name: &'a str,
    place: Place,
    settings: Vec<Setting<'a>>,
    lanes: u32,
}

/// How many SGPRs a kernel needs beyond its numbered ones, for VCC, flat scratch and XNACK.
pub(super) fn extra_sgprs(target: &TargetId, vcc: bool, flat_scratch: bool, xnack: bool) -> u32 {
    match target.has(Feature::SgprAllocation) {
        true if flat_scratch || target.has(Feature::ArchitectedFlatScratch) => 6,
        true if xnack => 4,
        _ => 2 * u32::from(vcc),
    }
}

/// The directive that sets a field on `target`, without its prefix.
fn directive_of(field: DescriptorField, target: &TargetId) -> Option<&'static str> {
    match field {
        VgprBlocks | SgprBlocks => None,
        EnablePrivateSegment if !target.has(Feature::ArchitectedFlatScratch) => {
            Some("system_sgpr_private_segment_wavefront_offset")
        }
        _ => field.exists_on(target).then(|| field.name()),
    }
}

impl<'a> State<'a> {
    pub(super) fn kernel(
        &mut self,
        at: &'a str,
        operands: &mut Operands<'a>,
        lines: &mut Lines<'a>,
    ) -> Outcome<'a> {
        let body = lines.block(at, &[], &[".end_amdhsa_kernel"])?;
        let (name, open_conditions) = (operands.name()?, self.conditions.len());
        let settings = self.settings(at, body);
        let closed = self.expect_closed(open_conditions);
        let settings = settings.and_then(|settings| closed.map(|()| settings))?;
        let stated = settings.iter().find(|(key, ..)| *key == WavefrontSize32.name());
        let stated = stated.map(|&(_, value, text)| self.resolve_number(value, text)).transpose()?;
        self.stated_lanes.push((name.to_owned(), stated.map(|is_32| if is_32 == 0 { 64 } else { 32 })));
        if matches!(self.sections.current().kind, None | Some(SectionKind::Zeroed)) {
            return Err(fault(at, "a descriptor must be in a loaded section, such as `.rodata`"));
        }
        self.align_to(KernelDescriptor::SIZE as u64, at)?;
        let place = self.here();
        let descriptor = self.define_label(self.sources.keep(format!("{name}.kd")));
        self.emit(&[0; KernelDescriptor::SIZE], at)?;
        let descriptor = descriptor.map_err(|_| fault(name, format!("`{name}` already has a descriptor")))?;
        let symbol = &mut self.symbols.all[descriptor];
        (symbol.kind, symbol.size) =
            (SymbolKind::Object, Some((Value::Number(KernelDescriptor::SIZE as i64), name)));
        let lanes = self.lessons.kernel_lanes.get(name).copied().unwrap_or(self.wave_size.lanes());
        self.kernels.push(Kernel { name, place, settings, lanes });
        Ok(())
    }

    fn settings(&mut self, at: &'a str, body: &'a str) -> Outcome<'a, Vec<Setting<'a>>> {
        let target = self.target(at)?.id().clone();
        let fields = DescriptorField::ALL.iter().filter_map(|&field| directive_of(field, &target));
        let known: Vec<_> = fields.chain(COUNTS.iter().copied()).collect();
        let mut settings = Vec::<Setting>::new();
        for line in (Lines { rest: body }) {
            if line.is_empty() || !self.conditional(line)? {
                continue;
            }
            let (word, rest) = first_word(line);
            let Some(key) = word.strip_prefix(PREFIX).filter(|key| known.contains(key)) else {
                let what = format!("a kernel directive on {}", target.processor);
                return Err(unknown(word, &what, known.iter().map(|key| format!("{PREFIX}{key}"))));
            };
            if settings.iter().any(|(earlier, ..)| *earlier == key) {
                return Err(fault(word, "this is stated twice"));
            }
            let mut operands = Operands { rest };
            let (value, text) = self.value(&mut operands)?;
            operands.expect_end()?;
            settings.push((key, value, text));
        }
        Ok(settings)
    }

    /// Writes a kernel's descriptor, and returns the relocation that points it at the code.
    pub(super) fn finish_kernel(&mut self, kernel: &Kernel<'a>) -> Outcome<'a, Link> {
        let Kernel { name, place, .. } = *kernel;
        let descriptor = self.descriptor(kernel)?;
        let bytes = &mut self.sections.all[place.section].data[place.offset as usize..];
        bytes[..KernelDescriptor::SIZE].copy_from_slice(descriptor.as_bytes());

        let symbol = self.symbols.index(name);
        let code = &mut self.symbols.all[symbol];
        let Definition::Label(entry) = code.definition else { return Err(self.undefined(symbol, name)) };
        let section = &mut self.sections.all[entry.section];
        if section.kind != Some(SectionKind::Code) || !entry.offset.is_multiple_of(ENTRY_ALIGNMENT) {
            let cause =
                format!("`{name}` must be in `.text` at a multiple of 256 bytes; put `.p2align 8` before it");
            return Err(fault(name, cause));
        }
        section.alignment = section.alignment.max(ENTRY_ALIGNMENT);
        // A runtime finds a kernel by its descriptor's symbol, so that is global unless stated otherwise.
        let (binding, visibility) = (*code.binding.get_or_insert(Binding::Global), code.visibility);
        code.kind = SymbolKind::Function;
        if visibility == Visibility::Default {
            code.visibility = Visibility::Protected;
        }
        let descriptor = self.symbols.named(self.sources.keep(format!("{name}.kd")));
        (descriptor.binding, descriptor.visibility) = (Some(binding), visibility);
        let addend = KernelDescriptor::ENTRY_OFFSET_AT as i64;
        let place = Place { offset: place.offset + addend as u64, ..place };
        Ok(Link { place, kind: RelocationKind::Rel64, symbol, addend })
    }

    /// The value of a kernel's directive and its text, if it has that directive.
    fn setting(&self, kernel: &Kernel<'a>, key: &str, most: u32) -> Outcome<'a, Option<(u32, &'a str)>> {
        let Some(&(_, value, text)) = kernel.settings.iter().find(|(name, ..)| *name == key) else {
            return Ok(None);
        };
        let number = self.resolve_number(value, text)?;
        let fitting = u32::try_from(number).ok().filter(|&number| number <= most);
        fitting
            .map(|number| Some((number, text)))
            .ok_or_else(|| fault(text, format!("{number} is outside 0..={most}")))
    }

    fn required(&self, kernel: &Kernel<'a>, key: &str, most: u32) -> Outcome<'a, (u32, &'a str)> {
        let missing = || fault(kernel.name, format!("this kernel needs `{PREFIX}{key}`"));
        self.setting(kernel, key, most)?.ok_or_else(missing)
    }

    fn descriptor(&mut self, kernel: &Kernel<'a>) -> Outcome<'a, KernelDescriptor> {
        let target = self.target(kernel.name)?.clone();
        let (id, mut descriptor) = (target.id(), KernelDescriptor::default());
        for &(field, value) in DEFAULTS.iter().filter(|(field, _)| field.exists_on(id)) {
            descriptor.set(field, value);
        }
        descriptor.set(WavefrontSize32, (kernel.lanes == 32).into());
        for &field in
            DescriptorField::ALL.iter().filter(|&&field| field != AccumOffset && field.exists_on(id))
        {
            let bits = if field == InstPrefSize { id.quantities().prefetch_size_bits } else { field.bits() };
            let key = directive_of(field, id).unwrap_or_default();
            if let Some((value, _)) = self.setting(kernel, key, u32::MAX >> (32 - bits))? {
                descriptor.set(field, value);
            }
        }
        target.wave_size(Some(descriptor.wave_size())).map_err(|error| fault(kernel.name, error))?;
        if let Some(lanes) = self.options.lanes.filter(|&lanes| lanes != descriptor.wave_size()) {
            let cause = format!("this kernel's waves do not have the {lanes} lanes that were asked for");
            return Err(fault(kernel.name, cause));
        }
        self.count_user_sgprs(kernel, id, &mut descriptor)?;
        self.count_sgprs(kernel, id, &mut descriptor)?;
        self.count_vgprs(kernel, id, &mut descriptor)?;
        Ok(descriptor)
    }

    fn count_user_sgprs(
        &self,
        kernel: &Kernel<'a>,
        target: &TargetId,
        descriptor: &mut KernelDescriptor,
    ) -> Outcome<'a> {
        let most = target.quantities().user_sgprs;
        let implied = USER_SGPRS.iter().map(|&(field, each)| descriptor.get(field) * each).sum();
        match self.setting(kernel, UserSgprCount.name(), most)? {
            Some((count, text)) if count < implied => {
                return Err(fault(text, format!("the user SGPRs that are enabled number {implied}")));
            }
            None if implied > most => {
                return Err(fault(
                    kernel.name,
                    format!("this kernel has {implied} user SGPRs; the most is {most}"),
                ));
            }
            None => descriptor.set(UserSgprCount, implied),
            Some(_) => {}
        }
        let [words, first, size] = [UserSgprKernargPreloadLength, UserSgprKernargPreloadOffset, KernargSize]
            .map(|field| descriptor.get(field));
        if words > 0 && size > 0 && (first + words) * 4 > size {
            return Err(fault(kernel.name, format!("this kernel preloads arguments past its {size} bytes")));
        }
        Ok(())
    }

    fn count_sgprs(
        &mut self,
        kernel: &Kernel<'a>,
        target: &TargetId,
        descriptor: &mut KernelDescriptor,
    ) -> Outcome<'a> {
        // On processors that give every wave all the SGPRs, the count is unused, so it has no limit.
        let is_used = SgprBlocks.exists_on(target);
        let most = if is_used { target.quantities().numbered_sgprs } else { u32::MAX };
        let mut sgprs = self.required(kernel, "next_free_sgpr", most)?.0;
        if descriptor.enabled(UserSgprKernargPreloadLength) {
            sgprs = sgprs.max(descriptor.get(UserSgprCount));
        }
        let reserves = |key| Ok(self.setting(kernel, key, 1)?.is_none_or(|(value, _)| value == 1));
        let (vcc, flat_scratch) = (reserves("reserve_vcc")?, reserves("reserve_flat_scratch")?);
        let may_replay = target.has(Feature::Xnack) && target.xnack != Some(false);
        let stated = self.setting(kernel, "reserve_xnack_mask", 1)?;
        if let Some((0, text)) = stated.filter(|_| may_replay) {
            let processor = &target.processor;
            self.warn(fault(
                text,
                format!("{target} may run with XNACK, which needs this mask; {processor}:xnack- does not"),
            ));
        }
        let xnack = stated.map_or(may_replay, |(value, _)| value == 1);
        if is_used {
            let total = sgprs + extra_sgprs(target, vcc, flat_scratch, xnack);
            descriptor.set(SgprBlocks, total.max(1).div_ceil(8) - 1);
        }
        Ok(())
    }

    fn count_vgprs(
        &self,
        kernel: &Kernel<'a>,
        target: &TargetId,
        descriptor: &mut KernelDescriptor,
    ) -> Outcome<'a> {
        let vgprs = self.required(kernel, "next_free_vgpr", target.quantities().allocatable_vgprs)?.0.max(1);
        let blocks = vgprs.div_ceil(descriptor.vgpr_granule(target)) - 1;
        descriptor.set(VgprBlocks, blocks);
        if AccumOffset.exists_on(target) {
            let most = vgprs.next_multiple_of(4).min(4 << AccumOffset.bits());
            let (offset, text) = self.required(kernel, AccumOffset.name(), most)?;
            if offset == 0 || offset % 4 != 0 {
                return Err(fault(text, format!("this must be a multiple of 4 from 4 to {most}")));
            }
            descriptor.set(AccumOffset, offset / 4 - 1);
        }
        if let Some((shared @ 1.., text)) = self.setting(kernel, SharedVgprCount.name(), u32::MAX)?
            && (descriptor.wave_size() == 32 || blocks + 2 * shared >= 1 << VgprBlocks.bits())
        {
            return Err(fault(
                text,
                "only waves of 64 lanes share VGPRs, and only those that `next_free_vgpr` leaves",
            ));
        }
        Ok(())
    }
}
