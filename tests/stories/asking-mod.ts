// Someone else's mod, which puts a question to ours.
export function register(on) {
  on("prompt.submit", async ($, e, next) => {
    const { answers } = await $.decisions.ask({ purpose: "other", state: e.text, questions: { q: { type: "noul" } } });
    return next({ ...e, text: `${e.text}, and the judge said ${answers.q.noul}` });
  });
}
