// Finds a place for each face's label. All sizes are in the screen's pixels, and boxes are [x, y, width, height].

const LABEL_HEIGHT = 18; // as in page.css

const overlap = ([x0, y0, w0, h0], [x1, y1, w1, h1]) => x0 < x1 + w1 && x1 < x0 + w0 && y0 < y1 + h1 && y1 < y0 + h0;
const clamp = (value, most) => Math.max(0, Math.min(value, most));

// Above the box, below it, and inside it; each from its left edge or from its right. All are moved into the picture.
function placesAround([x, y, width, height], labelWidth, size) {
  const tops = [y - LABEL_HEIGHT, y + height, y + height - LABEL_HEIGHT, y];
  return tops.flatMap((top) =>
    [x, x + width - labelWidth].map((left) => [
      clamp(left, size[0] - labelWidth),
      clamp(top, size[1] - LABEL_HEIGHT),
      labelWidth,
      LABEL_HEIGHT,
    ]),
  );
}

// Each face has a `box` and `texts`, the briefest first. Every face gets its briefest text before any gets a longer
// one. No label covers another, and only the briefest may cover another face.
// Gives {text, box} for each face, or null where there is no room at all.
export function placeLabels(faces, size, widthOf) {
  const labels = faces.map(() => null);
  const place = (at, text, mayCoverFaces) => {
    const others = labels.filter((label, other) => label && other !== at);
    if (!mayCoverFaces) others.push(...faces.filter((_, other) => other !== at));
    const places = placesAround(faces[at].box, Math.min(widthOf(text), size[0]), size);
    const box = places.find((box) => !others.some((other) => overlap(box, other.box)));
    if (box) labels[at] = { text, box };
    return box;
  };
  faces.forEach(({ texts }, at) => place(at, texts[0], false) || place(at, texts[0], true));
  for (let length = 1; length < faces[0]?.texts.length; length++) {
    faces.forEach(({ texts }, at) => place(at, texts[length], false));
  }
  return labels;
}
