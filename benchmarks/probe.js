// Injected before a page's own scripts. Every time is in milliseconds and ends at a painted frame.
(() => {
  // A message posted from an animation frame is delivered once that frame has been painted.
  const painted = () =>
    new Promise((resolve) => {
      requestAnimationFrame(() => {
        const channel = new MessageChannel();
        channel.port1.onmessage = () => resolve(performance.now());
        channel.port2.postMessage(null);
      });
    });

  const until = async (condition, what) => {
    const deadline = performance.now() + 120_000;
    while (!condition()) {
      if ((await painted()) > deadline) throw new Error(`Gave up waiting for ${what}`);
    }
  };

  const loaded = new Promise((resolve) => addEventListener("load", resolve)).then(painted);
  const ready = new Promise((resolve) => {
    new MutationObserver(resolve).observe(document, {
      subtree: true,
      attributeFilter: ["data-ready"],
    });
  }).then(painted);

  const rows = () =>
    [...document.querySelectorAll("[data-target]")]
      .filter((row) => row.checkVisibility())
      .map((row) => row.dataset.target)
      .join("\n");
  const idle = () => !document.querySelector('[role=status][aria-busy="true"]');

  const type = (query) => {
    const input = document.querySelector("input[type=search]");
    input.value = query;
    input.dispatchEvent(new InputEvent("input", { bubbles: true }));
  };

  window.probe = {
    loaded: () => loaded,

    async ready() {
      await until(() => document.documentElement.hasAttribute("data-ready"), "data-ready");
      return ready;
    },

    async click(button) {
      const start = await painted();
      button.click();
      return (await painted()) - start;
    },

    // Searches for a rare word, then for one that is absent, which has to read every text.
    async search([rare, absent]) {
      const tasks = [];
      const observer = new PerformanceObserver((list) => tasks.push(...list.getEntries()));
      const before = rows();
      const start = await painted();
      observer.observe({ type: "longtask" });
      type(rare);
      await until(() => ![before, ""].includes(rows()), "the first hit");
      const firstHit = (await painted()) - start;
      await until(idle, "the search to end");
      type(absent);
      await until(() => idle() && !rows(), "the search with no hits to end");
      await painted();
      tasks.push(...observer.takeRecords());
      observer.disconnect();
      return [firstHit, Math.max(0, ...tasks.map((task) => task.duration))];
    },
  };
})();
