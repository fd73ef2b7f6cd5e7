// The buttons and sliders. Each reports an edit, and `show` sets them from the kernel's settings.

const LOGARITHMIC = {
  step: 0.05,
  toValue: (at) => Number((10 ** at).toPrecision(3)),
  toPosition: Math.log10,
};
const WHOLE = { step: 1, toValue: Number, toPosition: Number };

function makeSlider(name, words, [min, max], { step, toValue, toPosition }, edit) {
  const input = html("input", { type: "range", name, min, max, step });
  const readout = html("span", { class: "readout" });
  const read = (value) => {
    readout.textContent = Number(value.toPrecision(6));
    input.setAttribute("aria-valuetext", readout.textContent);
  };
  input.addEventListener("input", () => {
    read(toValue(input.value));
    edit({ set: name, to: toValue(input.value) });
  });
  return {
    node: html("label", {}, words, input, readout),
    show(value, isUsed) {
      input.value = toPosition(value);
      input.disabled = !isUsed;
      read(value);
    },
  };
}

function makeControls({ classes, kernels, sliders }, edit) {
  const group = `class-${Math.random()}`;
  const sides = classes.map((_, side) => html("input", { type: "radio", name: group, value: side }));
  sides[1].checked = true;
  const choice = (name, side) => {
    const symbol = svg("svg", { viewBox: "-8 -8 16 16" }, marker({ side, support: "bound" }, [0, 0]));
    return html("label", {}, sides[side], symbol, name);
  };

  const options = kernels.map((name) => html("option", {}, name));
  const kernel = html("select", { name: "kernel" }, ...options);
  kernel.addEventListener("change", () => edit({ set: "kernel_name", to: kernel.value }));
  const hard = html("input", { type: "checkbox", name: "hard" });
  hard.addEventListener("change", () => edit({ set: "is_hard", to: hard.checked }));
  const clear = html("button", { type: "button" }, "Remove all points");
  clear.addEventListener("click", () => edit({ clear: true }));
  const C = makeSlider("C", "C", sliders.C, LOGARITHMIC, edit);
  const gamma = makeSlider("gamma", "γ", sliders.gamma, LOGARITHMIC, edit);
  const degree = makeSlider("degree", "degree", sliders.degree, WHOLE, edit);

  const row = (...parts) => html("div", { class: "row" }, ...parts);
  return {
    nodes: [
      row(
        html("span", {}, "A click removes a point, or adds one of class"),
        ...classes.map(choice),
        clear,
      ),
      row(html("label", {}, "Kernel", kernel), gamma.node, degree.node),
      row(C.node, html("label", {}, hard, "hard margin")),
    ],
    side: () => sides.findIndex((input) => input.checked),
    show(settings) {
      kernel.value = settings.kernel_name;
      hard.checked = settings.is_hard;
      C.show(settings.C, !settings.is_hard);
      gamma.show(settings.gamma, settings.kernel_name !== "linear");
      degree.show(settings.degree, settings.kernel_name === "polynomial");
    },
  };
}
