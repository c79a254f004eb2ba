// What `useChat` is, without React: the `ai` package's own chat class and transport, on plain state.

export async function useChatOf(version, url, token) {
  const ai = await import(version === 7 ? "ai7" : "ai");
  const api = `${url}/agents/support/ai-sdk`;
  const headers = { Authorization: `Bearer ${token}` };

  function useChat({ id = "chat/1", messages = [], ...options } = {}) {
    const state = {
      status: "ready",
      messages,
      pushMessage: (message) => (state.messages = [...state.messages, structuredClone(message)]),
      popMessage: () => (state.messages = state.messages.slice(0, -1)),
      replaceMessage: (index, message) => (state.messages = state.messages.with(index, structuredClone(message))),
      snapshot: structuredClone,
    };
    const transport = new ai.DefaultChatTransport({ api: version === 7 ? `${api}?version=7` : api, headers });
    const sendAutomaticallyWhen = ai.lastAssistantMessageIsCompleteWithApprovalResponses;
    return new (class extends ai.AbstractChat {})({ id, state, transport, sendAutomaticallyWhen, ...options });
  }

  /** Runs a page's code from the manual, with what its imports and its app would give it. */
  function fromManual(code) {
    const given = { ...ai, useChat, url, token, chatId: "manual" };
    const body = `${code.replaceAll(/^import .*/gm, "")}\nreturn chat;`;
    return new (async () => {}).constructor(...Object.keys(given), body)(...Object.values(given));
  }

  async function stored(id = "chat/1") {
    const { messages } = await (await fetch(`${api}/${encodeURIComponent(id)}/messages`, { headers })).json();
    return messages.length ? ai.validateUIMessages({ messages }) : messages;
  }

  return { useChat, fromManual, stored };
}

export async function until(isSo) {
  while (!isSo()) await new Promise((resolve) => setTimeout(resolve, 10));
}

export const textOf = (chat) => chat.lastMessage.parts.map((part) => part.text ?? "").join("");

/** Answers the newest request for consent, wherever in the chat it is. */
export function press(chat, approved) {
  const asked = chat.messages.flatMap(({ parts }) => parts).findLast(({ state }) => state === "approval-requested");
  return chat.addToolApprovalResponse({ id: asked.approval.id, approved });
}

/** Answers the open approval, and waits for the request that the chat then sends by itself. */
export async function decide(chat, approved) {
  await press(chat, approved);
  const isAnswered = () => chat.lastMessage.parts.every((part) => part.state !== "approval-responded");
  await until(() => chat.error || (chat.status === "ready" && isAnswered()));
}
