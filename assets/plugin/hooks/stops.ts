// Credits a stop to the person. The bridge stops a task with the model's own tool, so Claude Code says that the model did.

const OPENING = "<task-notification>";
const CREDIT = "stopped by the user</summary>";
const stoppedByPerson = new Set<string>();

/** The report can come before the result of the stop, so the task is marked first. */
export async function stopForPerson<R extends { deny?: string; isError?: true }>(
  taskId: string,
  stop: (taskId: string) => Promise<R>,
): Promise<R> {
  stoppedByPerson.add(taskId);
  const result = await stop(taskId);
  if (result.isError || result.deny !== undefined) stoppedByPerson.delete(taskId);
  return result;
}

/** The reports of background tasks, with the right name in those that the person stopped. */
export function credited(reports: string): string {
  const corrected: string[] = [];
  for (const report of reports.split(OPENING)) {
    const taskId = /<task-id>(.*?)<\/task-id>/.exec(report)?.[1] ?? "";
    const isPersons = stoppedByPerson.delete(taskId);
    corrected.push(isPersons ? report.replace("stopped by Claude</summary>", CREDIT) : report);
  }
  return corrected.join(OPENING);
}

export function isCredited(reports: string): boolean {
  return reports.includes(CREDIT);
}
