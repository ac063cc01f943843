(* Works in a fiber, in C that the fiber calls, and in a second domain. It raises too. *)
type _ Effect.t += Yield : unit Effect.t

let[@inline never] rec fib n = if n < 2 then n else fib (n - 1) + fib (n - 2)
let[@inline never] hash text = String.length (Digest.string text) + 1

let[@inline never] catch count =
  for _ = 1 to count do
    try if Sys.opaque_identity true then raise Not_found with Not_found -> ()
  done

let[@inline never] task () =
  let text = String.make 300_000 'x' in
  while Sys.time () < 0.8 do
    ignore (Sys.opaque_identity (fib 25 + hash text));
    catch 20_000;
    Effect.perform Yield
  done

let[@inline never] schedule () =
  let open Effect.Deep in
  let effc (type a) (performed : a Effect.t) =
    match performed with
    | Yield -> Some (fun (rest : (a, unit) continuation) -> continue rest ())
    | _ -> None
  in
  try_with task () { effc };
  Sys.opaque_identity 1 + 1

let () =
  let other = Domain.spawn schedule in
  exit (schedule () - Domain.join other)
