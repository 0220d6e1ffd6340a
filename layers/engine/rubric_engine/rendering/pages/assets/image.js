// An image that images.py put in the page, or the reason why it did not.
"use strict";

const WHY_NO_IMAGE = {
  missing: (path) => `The run folder lacks this image, or its copy is damaged: ${path}`,
  "no-room": (path) => `This page had no room for the image. It is in the run folder: ${path}`,
};

/** Twenty large images take seconds to decode, so each waits until it is scrolled to. */
const waitingImages = new IntersectionObserver((changes) => {
  for (const { target } of changes.filter((change) => change.isIntersecting)) {
    waitingImages.unobserve(target);
    target.src = target.stored.textContent;
  }
});

/** `image` is its number as the judge saw it, if that is known. */
function imageView({ image, hash }, quotes = []) {
  const name = image == null ? "Image" : `Image ${image}`;
  const caption = make("figcaption", { className: "muted small" }, markedName(name, quotes));
  return make("figure", {}, caption, picture(byId(`image-${hash}`), name));
}

function picture(stored, name) {
  const { lack, path } = stored.dataset;
  if (lack) return absence(WHY_NO_IMAGE[lack](path));

  const image = make("img", { alt: name, decoding: "async", stored });
  waitingImages.observe(image);
  const button = make("button", { className: "picture", title: "Full size", ariaPressed: false }, image);
  button.onclick = () => (button.ariaPressed = button.ariaPressed !== "true");
  button.onkeydown = (press) => {
    const scrollsThePicture = button.ariaPressed === "true" && press.key.startsWith("Arrow");
    if (scrollsThePicture) press.stopPropagation();
  };
  image.onerror = () => button.replaceWith(absence("The browser cannot show this image."));
  return button;
}
