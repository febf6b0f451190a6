// Written by "npm run docs" from the routes in src/server/. Change those, and not this file.

export const ROUTES = {
  getOpenApi: { method: "GET", path: "/v1/openapi.json", gives: "json" },
  getHealth: { method: "GET", path: "/v1/health", gives: "json" },
  getMetrics: { method: "GET", path: "/v1/metrics", gives: "response" },
  listAgents: { method: "GET", path: "/v1/agents", gives: "json" },
  listThreads: {
    method: "GET",
    path: "/v1/agents/{agent}/threads",
    query: ["status", "until", "limit"],
    gives: "json",
  },
  createThread: {
    method: "POST",
    path: "/v1/agents/{agent}/threads",
    headers: { idempotencyKey: "Idempotency-Key" },
    hasBody: true,
    gives: "json",
  },
  getThread: { method: "GET", path: "/v1/agents/{agent}/threads/{thread}", gives: "json" },
  deleteThread: { method: "DELETE", path: "/v1/agents/{agent}/threads/{thread}", gives: "json" },
  forkThread: {
    method: "POST",
    path: "/v1/agents/{agent}/threads/{thread}/fork",
    hasBody: true,
    gives: "json",
  },
  archiveThread: {
    method: "POST",
    path: "/v1/agents/{agent}/threads/{thread}/archive",
    gives: "json",
  },
  streamEvents: {
    method: "GET",
    path: "/v1/agents/{agent}/threads/{thread}/events",
    query: ["after", "until"],
    gives: "events",
  },
  getFile: {
    method: "GET",
    path: "/v1/agents/{agent}/threads/{thread}/files/{file}",
    gives: "response",
  },
  explainThread: {
    method: "GET",
    path: "/v1/agents/{agent}/threads/{thread}/explanation",
    gives: "json",
  },
  startRun: {
    method: "POST",
    path: "/v1/agents/{agent}/threads/{thread}/runs",
    headers: { idempotencyKey: "Idempotency-Key" },
    hasBody: true,
    gives: "json",
  },
  steerRun: {
    method: "POST",
    path: "/v1/agents/{agent}/threads/{thread}/steer",
    hasBody: true,
    gives: "json",
  },
  cancelRun: { method: "POST", path: "/v1/agents/{agent}/threads/{thread}/cancel", gives: "json" },
  listApprovals: {
    method: "GET",
    path: "/v1/agents/{agent}/approvals",
    query: ["limit"],
    gives: "json",
  },
  decideApproval: {
    method: "POST",
    path: "/v1/agents/{agent}/threads/{thread}/approvals",
    hasBody: true,
    gives: "json",
  },
  answerQuestion: {
    method: "POST",
    path: "/v1/agents/{agent}/threads/{thread}/answers",
    hasBody: true,
    gives: "json",
  },
  listPlugins: { method: "GET", path: "/v1/agents/{agent}/plugins", gives: "json" },
  reloadPlugin: {
    method: "POST",
    path: "/v1/agents/{agent}/plugins/{plugin}/reload",
    gives: "json",
  },
  listModels: { method: "GET", path: "/v1/models", gives: "json" },
  getModel: { method: "GET", path: "/v1/models/{agent}", gives: "json" },
  createChatCompletion: {
    method: "POST",
    path: "/v1/chat/completions",
    headers: { idempotencyKey: "Idempotency-Key" },
    hasBody: true,
    gives: "json",
  },
  listMessages: {
    method: "GET",
    path: "/v1/agents/{agent}/threads/{thread}/messages",
    gives: "json",
  },
  sendChatMessage: {
    method: "POST",
    path: "/v1/agents/{agent}/ui",
    hasBody: true,
    gives: "response",
  },
  resumeChatStream: {
    method: "GET",
    path: "/v1/agents/{agent}/ui/{chat}/stream",
    headers: { tenonResume: "Tenon-Resume" },
    gives: "response",
  },
  getWidgetScript: { method: "GET", path: "/v1/agents/{agent}/widget.js", gives: "response" },
  getWidget: { method: "GET", path: "/v1/agents/{agent}/widget", gives: "json" },
  sendVisitorMessage: {
    method: "POST",
    path: "/v1/agents/{agent}/widget/messages",
    hasBody: true,
    gives: "json",
  },
  streamVisitorEvents: {
    method: "GET",
    path: "/v1/agents/{agent}/widget/threads/{thread}/events",
    query: ["after"],
    gives: "events",
  },
  cancelVisitorRun: {
    method: "POST",
    path: "/v1/agents/{agent}/widget/threads/{thread}/cancel",
    gives: "json",
  },
} as const;

export interface Routes {
  /** This document. */
  getOpenApi: {
    input: Record<string, never>;
    reply: Record<string, unknown>;
  };
  /** Whether the server takes work. It is degraded if an agent or a plugin is out of service. */
  getHealth: {
    input: Record<string, never>;
    reply: { status: "healthy" | "degraded" };
  };
  /** Metrics for Prometheus. */
  getMetrics: {
    input: Record<string, never>;
  };
  /** The agents. */
  listAgents: {
    input: Record<string, never>;
    reply: {
      agents: {
        name: string;
        status: "ready" | "failed";
        /** Why it failed. Only the operator is told. */
        error?: string;
      }[];
    };
  };
  /** Your threads, the last changed first. */
  listThreads: {
    input: {
      agent: string;
      /** Of the thread, or of its last run. */
      status?:
        | "active"
        | "suspended"
        | "archived"
        | "running"
        | "interrupted"
        | "waiting"
        | "done"
        | "failed"
        | "limit"
        | "cancelled";
      /** The latest updatedAt to list. */
      until?: string;
      limit?: number;
    };
    reply: {
      threads: {
        id: string;
        title: string;
        status: "active" | "suspended" | "archived";
        /** running, interrupted, done, waiting, failed, limit or cancelled. */
        lastRun: string;
        createdAt: string;
        updatedAt: string;
      }[];
    };
  };
  /** Begin a thread with a message, and start its run. */
  createThread: {
    input: {
      message:
        | string
        | (
            | { type: "text"; text: string }
            | {
                type: "file";
                /** Base64, or a data: URL. */
                data: string;
                mediaType?: string;
                filename?: string;
              }
          )[];
      /** Stored, and read by every plugin as call.metadata, untrusted ones too: put a key in secrets. Its user is the token's name. */
      metadata?: Record<string, unknown>;
      /** Reaches plugins as call.secrets. Never stored, so a restart asks for it again. */
      secrets?: Record<string, string>;
      /** provider:model, for this run. Only for the operator. */
      model?: string;
      /** Added to the system prompt. Only for the operator. */
      system?: string;
      /** The AI SDK's call settings, for this run. */
      settings?: {
        maxOutputTokens?: number;
        temperature?: number;
        topP?: number;
        topK?: number;
        presencePenalty?: number;
        frequencyPenalty?: number;
        stopSequences?: string[];
        seed?: number;
        maxRetries?: number;
      };
      /** The only tools that this run has. */
      tools?: string[];
      /** A new thread's history, as the AI SDK's model messages. Only for the operator. */
      messages?: unknown[];
      agent: string;
      /** A request that repeats your key gets the first one's run, and starts none. With other input, it gets 409. */
      idempotencyKey?: string;
    };
    reply: {
      threadId: string;
      /** The run's events are those after this seq. */
      after: number;
    };
  };
  /** A thread, with the approvals and questions that it waits for. */
  getThread: {
    input: { agent: string; thread: string };
    reply: {
      id: string;
      title: string;
      status: "active" | "suspended" | "archived";
      /** running, interrupted, done, waiting, failed, limit or cancelled. */
      lastRun: string;
      createdAt: string;
      updatedAt: string;
      /** What all its runs have spent, with their subagents and plugins. */
      usage: {
        /** With those read from a cache and written to it. */
        inputTokens: number;
        cachedInputTokens: number;
        cacheWriteTokens?: number;
        outputTokens: number;
        /** US dollars, if the cost of every call is known. */
        cost?: number;
        /** Otherwise, the sum of the costs that are known. */
        partialCost?: number;
      };
      /** The run waits until it is resumed with these secrets. */
      missingSecrets?: string[];
      pending: (
        | {
            kind: "approval";
            id: string;
            threadId: string;
            callId: string;
            tool: string;
            args: Record<string, unknown>;
            reason: string;
            /** Whether always would apply to it. */
            allowsAlways?: boolean;
          }
        | {
            kind: "question";
            id: string;
            threadId: string;
            question: string;
          }
      )[];
    };
  };
  /** Delete a thread for good, and end its run. */
  deleteThread: {
    input: { agent: string; thread: string };
    reply: {
      /** The thread's id. */
      deleted: string;
    };
  };
  /** Copy a thread to a new one, which is given. */
  forkThread: {
    input: {
      /** The id of the first message to leave out. */
      before?: string;
      agent: string;
      thread: string;
    };
    reply: Routes["getThread"]["reply"];
  };
  /** Mark a thread as archived. Its log stays. */
  archiveThread: {
    input: { agent: string; thread: string };
    reply: Routes["getThread"]["reply"];
  };
  /** A thread's events: the stored ones, and then each as it happens. */
  streamEvents: {
    input: {
      agent: string;
      thread: string;
      /** Leave out those up to this seq. */
      after?: number;
      /** End with what is stored, or once no run is under way. The default is never. */
      until?: "now" | "idle";
    };
  };
  /** A file of one of the thread's messages, by the SHA-256 of its bytes in hex. */
  getFile: {
    input: { agent: string; thread: string; file: string };
  };
  /** What each plugin changed, and what that cost, as tenon explain --json prints it. */
  explainThread: {
    input: { agent: string; thread: string };
    reply: {
      threadId: string;
      hookOrders: unknown[];
      steps: unknown[];
      plugins: unknown[];
      endings: unknown[];
      usage: {
        /** With those read from a cache and written to it. */
        inputTokens: number;
        cachedInputTokens: number;
        cacheWriteTokens?: number;
        outputTokens: number;
        /** US dollars, if the cost of every call is known. */
        cost?: number;
        /** Otherwise, the sum of the costs that are known. */
        partialCost?: number;
      };
    };
  };
  /** Send a message. With none, go on with a run that did not finish. */
  startRun: {
    input: {
      message?:
        | string
        | (
            | { type: "text"; text: string }
            | {
                type: "file";
                /** Base64, or a data: URL. */
                data: string;
                mediaType?: string;
                filename?: string;
              }
          )[];
      /** Stored, and read by every plugin as call.metadata, untrusted ones too: put a key in secrets. Its user is the token's name. */
      metadata?: Record<string, unknown>;
      /** Reaches plugins as call.secrets. Never stored, so a restart asks for it again. */
      secrets?: Record<string, string>;
      /** provider:model, for this run. Only for the operator. */
      model?: string;
      /** Added to the system prompt. Only for the operator. */
      system?: string;
      /** The AI SDK's call settings, for this run. */
      settings?: {
        maxOutputTokens?: number;
        temperature?: number;
        topP?: number;
        topK?: number;
        presencePenalty?: number;
        frequencyPenalty?: number;
        stopSequences?: string[];
        seed?: number;
        maxRetries?: number;
      };
      /** The only tools that this run has. */
      tools?: string[];
      /** A new thread's history, as the AI SDK's model messages. Only for the operator. */
      messages?: unknown[];
      agent: string;
      thread: string;
      /** A request that repeats your key gets the first one's run, and starts none. With other input, it gets 409. */
      idempotencyKey?: string;
    };
    reply: Routes["createThread"]["reply"];
  };
  /** Give a message to the run that is under way or waiting, for its next step. */
  steerRun: {
    input: {
      message: string;
      /** Reaches plugins as call.secrets. Never stored, so a restart asks for it again. */
      secrets?: Record<string, string>;
      agent: string;
      thread: string;
    };
    reply: {
      /** The id that it has in its tenon.message.user event. */
      messageId: string;
    };
  };
  /** End the thread's run, whether it is under way or waiting. */
  cancelRun: {
    input: { agent: string; thread: string };
    reply: Routes["getThread"]["reply"];
  };
  /** The approvals that you may decide, the longest waiting first. */
  listApprovals: {
    input: { agent: string; limit?: number };
    reply: {
      approvals: {
        id: string;
        /** The thread to which the decision is sent. */
        threadId: string;
        /** Whose thread it is. */
        user: string;
        tool: string;
        args: Record<string, unknown>;
        reason: string;
        /** Whether always would apply to it. */
        allowsAlways?: boolean;
      }[];
    };
  };
  /** Allow or deny a waiting tool call, and go on. */
  decideApproval: {
    input: {
      /** The id of an approval that waits in the thread. */
      id: string;
      approved: boolean;
      /** Told to the model with a denial. */
      reason?: string;
      /** Replace all the call's arguments. If they are refused, the approval still waits. */
      args?: Record<string, unknown>;
      /** Allow this tool with these permissions for the rest of the thread. */
      always?: boolean;
      /** Reaches plugins as call.secrets. Never stored, so a restart asks for it again. */
      secrets?: Record<string, string>;
      agent: string;
      thread: string;
    };
    reply: Routes["createThread"]["reply"];
  };
  /** Answer a waiting question, and go on. */
  answerQuestion: {
    input: {
      /** The id of an item in the thread's pending. */
      id: string;
      text: string;
      /** Reaches plugins as call.secrets. Never stored, so a restart asks for it again. */
      secrets?: Record<string, string>;
      agent: string;
      thread: string;
    };
    reply: Routes["createThread"]["reply"];
  };
  /** The plugins, with their trust, permissions and health, which this checks. */
  listPlugins: {
    input: { agent: string };
    reply: {
      plugins: {
        name: string;
        /** available, loaded, failed, quarantined or shadowed. */
        status: string;
        source: string;
        /** built-in, trusted, standard or untrusted. */
        trust: string;
        path?: string;
        version?: string;
        description?: string;
        /** What it holds. */
        permissions?: string[];
        /** What it declares, and was not given. */
        withheld?: string[];
        health?: { status: string; message?: string };
        error?: string;
        shadowedBy?: { source: string; path?: string };
        loadMs?: number;
      }[];
    };
  };
  /** Load a plugin anew in this process. If that fails, the old version stays. */
  reloadPlugin: {
    input: { agent: string; plugin: string };
    reply: {
      plugin: string;
      status: "reloaded" | "failed";
      version?: string;
      error?: string;
    };
  };
  /** The agents, as OpenAI's API lists models. */
  listModels: {
    input: Record<string, never>;
    reply: {
      object: "list";
      data: {
        id: string;
        object: string;
        created: number;
        owned_by: string;
      }[];
    };
  };
  /** An agent, as OpenAI's API describes a model. */
  getModel: {
    input: { agent: string };
    reply: {
      id: string;
      object: string;
      created: number;
      owned_by: string;
    };
  };
  /** Talk with an agent as with one of OpenAI's models. */
  createChatCompletion: {
    input: {
      /** The name of an agent. */
      model: string;
      messages: {
        role: "system" | "developer" | "user" | "assistant";
        content?:
          | string
          | (
              | { type: "text"; text: string }
              | { type: "image_url"; image_url: { url: string } }
              | { type: "file"; file: { file_data: string; filename?: string | null } }
            )[]
          | null;
      }[];
      stream?: boolean | null;
      stream_options?: { include_usage?: boolean | null } | null;
      n?: 1 | null;
      tools?: unknown[] | null;
      functions?: unknown[] | null;
      response_format?: { type: "text" } | null;
      /** A request that repeats your key gets the first one's run, and starts none. With other input, it gets 409. */
      idempotencyKey?: string;
    };
    reply: {
      id: string;
      object: "chat.completion";
      created: number;
      model: string;
      choices: {
        index: number;
        message: { role: "assistant"; content: string };
        finish_reason: "stop" | "length";
      }[];
      usage: {
        prompt_tokens: number;
        completion_tokens: number;
        total_tokens: number;
        /** US dollars, if the cost of every call is known. */
        cost?: number;
      };
    };
  };
  /** A thread's conversation, as the AI SDK's UI messages. */
  listMessages: {
    input: { agent: string; thread: string };
    reply: {
      messages: {
        id: string;
        role: "user" | "assistant";
        metadata?: { status: string; reason?: string };
        parts: { type: string; [key: string]: unknown }[];
      }[];
    };
  };
  /** Send what the AI SDK's useChat sends: a message, or decisions on approvals. */
  sendChatMessage: {
    input: {
      /** The chat's id, which is the thread's. */
      id: string;
      /** UI messages. Only the last is read. */
      messages?: unknown[];
      /** The last message, in the place of messages. */
      message?: unknown;
      trigger?: "submit-message" | "regenerate-message";
      messageId?: string | null;
      /** Stored, and read by every plugin as call.metadata, untrusted ones too: put a key in secrets. Its user is the token's name. */
      metadata?: Record<string, unknown>;
      /** Reaches plugins as call.secrets. Never stored, so a restart asks for it again. */
      secrets?: Record<string, string>;
      agent: string;
    };
  };
  /** The reply that is under way, from its start. The status is 204 if there is none. */
  resumeChatStream: {
    input: {
      agent: string;
      chat: string;
      /** With replay, it gives the last reply although no run is under way. With wait, it does so once the approval that waits is decided. */
      tenonResume?: string;
    };
  };
  /** The widget, for a script tag. */
  getWidgetScript: {
    input: { agent: string };
  };
  /** What the widget shows before the first message. */
  getWidget: {
    input: { agent: string };
    reply: {
      title: string;
      greeting?: string;
      placeholder: string;
      suggestions: string[];
      color: string;
      maxMessageChars: number;
      readsPage: boolean;
    };
  };
  /** Send a message, or answer the agent's question. With no threadId, begin a thread. */
  sendVisitorMessage: {
    input: {
      message: string;
      threadId?: string;
      metadata?: { page?: { url: string; title: string } };
      agent: string;
    };
    reply: Routes["createThread"]["reply"];
  };
  /** What was said in a thread, and then what is said until no run is under way. */
  streamVisitorEvents: {
    input: {
      agent: string;
      thread: string;
      /** Leave out those up to this id. */
      after?: number;
    };
  };
  /** End the thread's run. */
  cancelVisitorRun: {
    input: { agent: string; thread: string };
    reply: Record<string, never>;
  };
}
