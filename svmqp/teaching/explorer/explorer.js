// The link to the kernel. One batch of edits is out at a time and the rest wait in order, so no
// click is lost and a dragged slider builds up no backlog of solves.

export default () => {
  let sent = null;
  let queued = [];
  const changes = new EventTarget();
  const announce = (name) => changes.dispatchEvent(new Event(name));
  let edit;

  function initialize({ model }) {
    const flush = () => {
      if (sent || !queued.length) return;
      sent = { batch: String(Math.random()), edits: queued };
      queued = [];
      model.send(sent);
    };
    edit = (one) => {
      queued.push(one);
      announce("edit"); // First, since sending throws once the kernel has gone.
      flush();
    };
    model.on("change:_scene", () => {
      if (model.get("_scene").batch === sent?.batch) sent = null;
      announce("scene");
      flush();
    });
  }

  function render({ model, el }) {
    const layout = model.get("_layout");
    const controls = makeControls(layout, (one) => edit(one));
    const plane = makePlane(layout, (click) => edit({ click, side: controls.side() }));
    const headline = html("p", { class: "headline", role: "status" });
    const report = html("div", { class: "report" });
    // The last two classes keep MathJax from typesetting a label that holds dollar signs.
    const root = html("div", { class: "svmqp-explorer tex2jax_ignore mathjax_ignore" });
    layout.colours.forEach((colour, side) => root.style.setProperty(`--side-${side}`, colour));
    root.append(...controls.nodes, headline, html("div", { class: "panes" }, plane.node, report));
    for (const control of root.querySelectorAll("input, select, button")) {
      control.dataset.lmSuppressShortcuts = "true"; // Or JupyterLab takes the arrow keys.
    }
    el.append(root);

    const showProgress = () => {
      const scene = model.get("_scene");
      const waiting = [...(sent?.edits ?? []), ...queued];
      root.setAttribute("aria-busy", waiting.length > 0);
      headline.textContent = waiting.length ? "Waiting for Python…" : scene.headline;
      plane.showClicks(waiting.filter((one) => one.click).map((one) => one.click));
      const settings = waiting.filter((one) => one.set).map((one) => [one.set, one.to]);
      controls.show({ ...scene.settings, ...Object.fromEntries(settings) });
    };
    const showScene = () => {
      const scene = model.get("_scene");
      plane.show(scene);
      const answer = html("div", { class: "answer" });
      answer.innerHTML = scene.report; // The certificate escapes its own text.
      report.replaceChildren(answer);
      showProgress();
    };
    const view = new AbortController();
    changes.addEventListener("edit", showProgress, { signal: view.signal });
    changes.addEventListener("scene", showScene, { signal: view.signal });
    showScene();
    return () => view.abort();
  }

  return { initialize, render };
};
