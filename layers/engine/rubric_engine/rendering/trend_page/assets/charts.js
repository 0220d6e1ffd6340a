// Reading a chart's points, with a pointer or with the arrow keys.
"use strict";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

for (const plot of document.querySelectorAll(".plot")) {
  const points = [...plot.querySelectorAll(".point")];
  let current = null;

  const read = (point) => {
    current?.classList.remove("read");
    current = point;
    point.classList.add("read");
    plot.querySelector(".reading").textContent = point.dataset.reading;
  };

  plot.onpointermove = plot.onpointerdown = ({ clientX, clientY }) => {
    // Height counts for little: it only tells apart the points of two baselines in one bucket.
    const distances = points.map((point) => {
      const { x, y, width } = point.getBoundingClientRect();
      return Math.abs(x + width / 2 - clientX) + Math.abs(y - clientY) / 20;
    });
    read(points[distances.indexOf(Math.min(...distances))]);
  };

  plot.onkeydown = (event) => {
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    read(current ? (points[points.indexOf(current) + STEPS[event.key]] ?? current) : points.at(-1));
  };
}
