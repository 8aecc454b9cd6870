//! The values that several kinds of record hold: numbers, booleans, text and bit layouts.

use crate::amd::Piece;
use crate::xml::Element;
use crate::{Error, ErrorKind, sort};

/// An element's text on one line.
pub(super) fn line(element: &Element<'_>) -> String {
    element.text().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The description of a record, or nothing.
pub(super) fn description(record: &Element<'_>) -> String {
    record.find("Description").map(line).filter(|text| text != "N/A").unwrap_or_default()
}

/// The radix of the number in an element.
fn radix(element: &Element<'_>) -> Result<u32, Error> {
    let Some(text) = element.attribute("Radix")? else { return Ok(10) };
    let radix = text.trim().parse().ok().filter(|radix| matches!(radix, 2 | 8 | 10 | 16));
    radix.ok_or_else(|| element.error(ErrorKind::Malformed, format!("`{text}` is not a radix")))
}

fn not_a_number(element: &Element<'_>) -> Error {
    element.error(
        ErrorKind::Malformed,
        format!("<{}> holds `{}`, not a number in range", element.name, element.text()),
    )
}

pub(super) fn number(element: &Element<'_>) -> Result<u32, Error> {
    u32::from_str_radix(element.text(), radix(element)?).map_err(|_| not_a_number(element))
}

/// The number in a child that must exist.
pub(super) fn number_of(parent: &Element<'_>, child: &str) -> Result<u32, Error> {
    number(parent.get(child)?)
}

/// The bits of a number of any length, the lowest first.
pub(super) fn bits(element: &Element<'_>) -> Result<Vec<bool>, Error> {
    let radix = radix(element)?;
    if radix == 2 {
        let digits = element.text().chars().rev().map(|digit| digit.to_digit(2).map(|digit| digit == 1));
        return digits.collect::<Option<_>>().ok_or_else(|| not_a_number(element));
    }
    let number = u128::from_str_radix(element.text(), radix).map_err(|_| not_a_number(element))?;
    Ok((0..u128::BITS).map(|bit| number >> bit & 1 == 1).collect())
}

/// `true` or `false` in any letter case, found in `element`.
pub(super) fn truth(element: &Element<'_>, text: &str) -> Result<bool, Error> {
    match text.trim() {
        text if text.eq_ignore_ascii_case("true") => Ok(true),
        text if text.eq_ignore_ascii_case("false") => Ok(false),
        _ => Err(element.error(ErrorKind::Malformed, format!("`{text}` is neither true nor false"))),
    }
}

/// The value of an `Order` attribute of `element`.
pub(super) fn order(element: &Element<'_>, text: &str) -> Result<i32, Error> {
    text.trim().parse().map_err(|_| element.error(ErrorKind::Malformed, format!("`{text}` is not an Order")))
}

/// `elements`, sorted by their `Order` attributes.
pub(super) fn in_order<'e, 'a>(
    elements: impl Iterator<Item = &'e Element<'a>>,
) -> Result<Vec<&'e Element<'a>>, Error> {
    let keyed = elements.map(|element| {
        let order = element.attribute("Order")?.map_or(Ok(0), |text| order(element, &text))?;
        Ok((order, element))
    });
    let mut keyed = keyed.collect::<Result<Vec<_>, Error>>()?;
    sort::by_key(&mut keyed, |&(order, _)| order);
    Ok(keyed.into_iter().map(|(_, element)| element).collect())
}

/// The `Field` elements of a record's `MicrocodeFormat`.
pub(super) fn fields<'e, 'a>(record: &'e Element<'a>) -> impl Iterator<Item = &'e Element<'a>> {
    record.all("MicrocodeFormat").flat_map(|format| format.list("BitMap", "Field"))
}

/// The layout of a `Field`, low bits first.
pub(super) fn pieces(field: &Element<'_>) -> Result<Vec<Piece>, Error> {
    let mut pieces = Vec::new();
    for range in in_order(field.list("BitLayout", "Range"))? {
        if let Some(padding) = range.find("Padding") {
            pieces.push(Piece::Padding(number_of(padding, "Value")?, number_of(padding, "BitCount")?));
        }
        pieces.push(Piece::Bits(number_of(range, "BitOffset")?, number_of(range, "BitCount")?));
    }
    Ok(pieces)
}
