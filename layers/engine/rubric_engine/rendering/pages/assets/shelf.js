// Reading what shelf.py packed.
"use strict";

const unpackedBoxes = new Map();

/** The value at a place, or null for no place. */
async function unshelve(place) {
  if (!place) return null;
  const [box, index] = place;
  if (!unpackedBoxes.has(box)) unpackedBoxes.set(box, unpackBox(box));
  return (await unpackedBoxes.get(box))[index];
}

function unpackBox(box) {
  const binary = atob(byId(`box-${box}`).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated).json();
}
